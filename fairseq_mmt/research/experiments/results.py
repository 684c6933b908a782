"""The results file of an experiment, with a row for each run, and its table."""

import csv
import io
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_lines, write_text
from fairseq_mmt.common.locks import locked
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.common.versions import check_version

RESULTS_VERSION = 4
Row = Mapping[str, str]
_KEY = ("data", "lang", "recipe", "system", "seed")
_CHOICE_COLUMNS = ("choices", "choices_low", "choices_high", "choices_wrong_picture")
TEST_2018 = "test_2018_"  # before the name of a column
_SCORES_2018 = ("bleu", "bleu_low", "bleu_high", "chrf", "meteor", "meteor_low", "meteor_high")
_TEST_2018_COLUMNS = tuple(TEST_2018 + name for name in (*_SCORES_2018, "unseen"))
_GROUNDING_BASELINES = ("grounding_chance", "grounding_largest_box")
# The columns that each version brought.
_ADDED = {
    2: ("precision",),
    3: _CHOICE_COLUMNS,
    4: (*_TEST_2018_COLUMNS, "choices_chance", *_GROUNDING_BASELINES),
}
COLUMNS = (
    *("data", "system", "lang", "seed", "recipe", "sentences"),
    *("bleu", "bleu_low", "bleu_high", "chrf", "ter"),
    *("meteor", "meteor_low", "meteor_high", "meteor_modules", "lta", "lta_low", "lta_high"),
    *_TEST_2018_COLUMNS,
    *(*_CHOICE_COLUMNS, "choices_chance"),
    *("grounding", *_GROUNDING_BASELINES),
    *("picture_drop", "picture_p", "picture_bleu_drop", "verdict"),
    *("minutes", "precision", "hardware", "commit", "format_version"),
)
_SHOWN = {
    "BLEU": "bleu",
    "Meteor": "meteor",
    "LTA": "lta",
    "2018 BLEU": f"{TEST_2018}bleu",
    "2018 Meteor": f"{TEST_2018}meteor",
    "2018 lines with no picture": f"{TEST_2018}unseen",
    "grounding": "grounding",
    "grounding by chance": "grounding_chance",
    "wrong-picture drop": "picture_drop",
    "choice score": "choices",
    "with wrong pictures": "choices_wrong_picture",
    "choice score by chance": "choices_chance",
}
_ALWAYS_SHOWN = ("bleu", "meteor", "lta", "grounding", "picture_drop")
# These depend on the test set alone, and so not on the seed.
_CONSTANTS = ("choices_chance", *_GROUNDING_BASELINES, f"{TEST_2018}unseen")


def read_results(path: Path) -> list[Row]:
    rows = list(csv.DictReader(read_lines(path))) if path.exists() else []
    for number, row in enumerate(rows, 2):
        version = row.get("format_version") or ""
        if version.isdecimal():
            check_version(int(version), RESULTS_VERSION, path)
            for later in range(int(version) + 1, RESULTS_VERSION + 1):
                row |= dict.fromkeys(_ADDED.get(later, ()), "")
        if set(row) != set(COLUMNS) or not version.isdecimal():
            raise InputError(
                f"{path}, line {number}: these are not the columns that experiment writes. "
                "Restore the file, or name another under results."
            )
    return list(rows)


def add_result(path: Path, row: Row) -> None:
    """Replaces the same run's row. The lock keeps runs that finish together from losing one."""
    with locked(path):
        rows = {tuple(run[name] for name in _KEY): run for run in (*read_results(path), row)}
        stream = io.StringIO()
        writer = csv.DictWriter(stream, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows({**rows[key], "format_version": RESULTS_VERSION} for key in sorted(rows))
        write_text(path, stream.getvalue())


def mean_cell(rows: Sequence[Row], column: str) -> str:
    """The mean over seeds, with its deviation, or for one seed its interval."""
    if column in _CONSTANTS:
        return next((row[column] for row in rows if row[column]), "-")
    values = [float(row[column]) for row in rows if row[column]]
    if len(values) > 1:
        return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"
    if values and rows[0].get(f"{column}_low"):
        return f"{values[0]:.2f} [{rows[0][f'{column}_low']}, {rows[0][f'{column}_high']}]"
    return f"{values[0]:.2f}" if values else "-"


def results_table(rows: Sequence[Row]) -> Table:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in sorted(rows, key=lambda r: (r["data"], r["lang"], r["system"] != "text_only")):
        groups.setdefault(tuple(row[name] for name in _KEY[:-1]), []).append(row)
    shown = {
        title: column
        for title, column in _SHOWN.items()
        if column in _ALWAYS_SHOWN or any(row[column] for row in rows)
    }
    cells = [
        [system, data, lang, recipe, str(len(runs)), *(mean_cell(runs, c) for c in shown.values())]
        for (data, lang, recipe, system), runs in groups.items()
    ]
    note = (
        "Brackets hold a run's 95% bootstrap interval, and ± is the deviation over seeds. The drop "
        "is in the reference's log-probability, in nats per sentence."
    )
    return Table(["system", "data", "lang", "recipe", "seeds", *shown], cells, [note])
