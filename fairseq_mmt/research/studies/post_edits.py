"""How much was changed with the picture at hand (Frank et al. 2018, section 4)."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from fairseq_mmt.common.errors import InputError, check_line_counts, first_few
from fairseq_mmt.common.files import write_lines
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.common.replacement import is_stream
from fairseq_mmt.research.metrics.scoring import normalized
from fairseq_mmt.research.metrics.test_set import read_sentences
from fairseq_mmt.research.studies.answers import Row, is_finished
from fairseq_mmt.research.studies.kinds import CATEGORIES
from fairseq_mmt.research.studies.result import Result
from fairseq_mmt.text.metrics import Ter
from fairseq_mmt.text.moses import cased_tokenizer, unescape

# The tokeniser would write all of these as plain quotation marks, hyphens and full stops.
_TYPOGRAPHY = re.compile(r"[„“”«»‚‘‹›–—…]")


@dataclass(frozen=True)
class PostEdits:
    sentences: int
    edited: int
    ter: float  # the mean over edited sentences, from 0 to 1 as in the paper
    words_edited: float  # edits as a share of all words
    lines: list[int]

    def table(self) -> Table:
        header = ["sentences", "post-edited", "% of sentences", "% of words", "TER of those edited"]
        shares = f"{100 * self.edited / self.sentences:.2f}", f"{100 * self.words_edited:.2f}"
        return Table(
            header, [[f"{self.sentences:,}", f"{self.edited:,}", *shares, f"{self.ter:.3f}"]]
        )


def compare(
    before: Sequence[str], after: Sequence[str], changed: Sequence[int] | None = None
) -> PostEdits:
    """Counts edits between tokenised sentences. Those at ``changed`` count at least one."""
    if changed is None:
        changed = [at for at in range(len(before)) if before[at] != after[at]]
    if not changed:
        return PostEdits(len(before), 0, 0.0, 0.0, [])
    metric = Ter(case_sensitive=True)
    rows = metric.statistics([before[at] for at in changed], [[after[at] for at in changed]])
    rows[:, 0] = rows[:, 0].clip(min=1)
    ter = sum(map(metric.score, rows)) / len(rows) / 100
    words = float(rows[:, 0].sum()) / max(sum(len(line.split()) for line in after), 1)
    return PostEdits(len(before), len(changed), ter, words, [at + 1 for at in changed])


def compare_files(original: Path, edited: Path, lang: str) -> PostEdits:
    """As Frank et al. did, both sides are lower-cased, normalised and tokenised first."""
    before, after = read_sentences(original), read_sentences(edited)
    check_line_counts(edited, len(after), original, len(before))
    for path, lines in ((original, before), (edited, after)):
        for number, line in enumerate(lines, 1):
            if len(line.split()) > Ter.most_words:
                raise InputError(
                    f"{path}, line {number}: TER takes at most {Ter.most_words} words. Split it."
                )
    return compare(normalized(before, lang), normalized(after, lang))


def analyse_post_editing(rows: Sequence[Row], lang: str) -> Result:
    """A corrected capital or quotation mark is an edit, as the form took it to be."""

    def tokenized(text: str) -> str:
        spelled_out = _TYPOGRAPHY.sub(lambda mark: f" mark{ord(mark[0])} ", unescape(text))
        return " ".join(cased_tokenizer(lang)(spelled_out))

    fragments = sum(row["fragment"] for row in rows)
    if not (rows := [row for row in rows if not row["fragment"]]):
        raise InputError("every text was broken off. Ask the raters to finish their forms.")
    before, after = ([tokenized(row[side]) for row in rows] for side in ("original", "text"))
    changed = [at for at, row in enumerate(rows) if row["text"] != row["original"]]
    edits = compare(before, after, changed)
    edited = [rows[number - 1] for number in edits.lines]
    ticks = Counter(category for row in edited for category in set(row["categories"].split()))
    counts = {title: ticks[name] for name, title in CATEGORIES.items()}
    cells = [
        [title, str(count), f"{100 * count / max(ticks.total(), 1):.1f}"]
        for title, count in counts.items()
    ]
    lines = sorted({row["line"] for row in edited})
    values = asdict(edits) | {"lines": lines}
    values["categories"] = {name: ticks[name] for name in CATEGORIES}
    values["fragments"] = fragments
    notes = [f"Texts that were broken off, and are left out: {fragments:,}."] if fragments else []
    by_category = Table(["category", "ticks", "% of ticks"], cells)
    tables = [edits.table()._replace(notes=notes), by_category]
    return Result(values, tables, {"post-edits": counts}, "category", lines)


def analyse_translation(rows: Sequence[Row]) -> Result:
    needed = [row["line"] for row in rows if row["needed"]]
    asked = sum(row["needed"] is not None for row in rows)  # a form may be saved before Yes or No
    totals = {"sentences": len(rows), "answered": asked, "needed": len(needed)}
    lines = sorted(set(needed))
    values = {**totals, "share_needed": len(needed) / max(asked, 1), "lines": lines}
    cells = [f"{count:,}" for count in totals.values()]
    cells.append(f"{100 * len(needed) / asked:.1f}" if asked else "-")
    counts = {"translations": {"needed": len(needed), "not needed": asked - len(needed)}}
    table = Table(["translations", "with Yes or No", "picture needed", "% of those"], [cells])
    return Result(values, [table], counts, "the picture was", lines)


def write_reference(path: Path, rows: Sequence[Row], line_count: int) -> str:
    """Writes each line's best whole text, in the test set's order. Returns a message."""
    best: dict[int, Row] = {}
    for row in sorted((row for row in rows if not row["fragment"]), key=_rank):
        best.setdefault(row["line"], row)
    lines = sorted(best)
    write_lines(path, (best[line]["text"] for line in lines))
    message = f"wrote {path}"
    if len(lines) < line_count:
        message = f"wrote {len(lines):,} of the {line_count:,} lines to {path}"
    numbers = path.with_name(f"{path.name}.lines")
    # Numbers from an earlier call would no longer be those of these lines.
    if not is_stream(path) and (len(lines) < line_count or numbers.exists()):
        write_lines(numbers, lines)
        message += f", and their numbers to {numbers}"
    if unfinished := [line for line in lines if not is_finished(best[line])]:
        message += f". Check the lines that no rater finished: {first_few(unfinished, 10)}"
    if broken_off := sorted({row["line"] for row in rows} - best.keys()):
        message += (
            f". Left out, as they were broken off: {len(broken_off):,} of the lines "
            f"({first_few(broken_off, 10)}). --write-csv shows their texts"
        )
    return message


def _rank(row: Row) -> tuple[int, int]:
    """Sorts a line's texts: finished edits, unfinished ones from the longest, unedited ones."""
    if is_finished(row):
        return (2 if row["text"] == row.get("original") else 0), 0
    return 1, -len(row["text"])
