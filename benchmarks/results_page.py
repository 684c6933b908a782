"""Writes the tables of the results' two pages from benchmarks/results/multi30k.csv."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from scipy.stats import ttest_1samp, ttest_ind

from fairseq_mmt.common.files import read_text, write_text
from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.databin.stored.links import AUTOMATIC
from fairseq_mmt.research.experiments.results import TEST_2018, Row, mean_cell, read_results
from fairseq_mmt.research.experiments.systems import SYSTEMS

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "docs/research/results.md", ROOT / "benchmarks/results/README.md")
LANGS = ("cs", "de", "fr")
# Tables 1 and 2 of Specia et al. 2021, in the order of LANGS.
PAPER = {
    "meteor": {
        "text_only": (28.90, 57.35, 74.09),
        "subregion": (28.84, 55.45, 73.31),
        "coattention": (30.37, 57.15, 75.85),
        "sup_coattention": (30.34, 56.48, 75.10),
        "explicit_proj": (30.63, 57.05, 75.02),
        "explicit_conc": (30.61, 57.26, 75.17),
        "explicit_cca": (30.52, 57.12, 75.34),
        "explicit_proj_auto": (30.58, 56.96, 74.89),
        "explicit_conc_auto": (30.45, 57.06, 75.05),
    },
    "lta": {
        "text_only": (10.44, 37.00, 53.62),
        "subregion": (10.84, 37.82, 53.62),
        "coattention": (12.45, 38.06, 55.16),
        "sup_coattention": (13.25, 37.47, 55.16),
        "explicit_proj": (13.65, 38.41, 54.08),
        "explicit_conc": (12.85, 38.06, 53.78),
        "explicit_cca": (14.06, 38.17, 54.08),
    },
}
TITLES = {system.name: system.title for system in SYSTEMS}
TITLES |= {f"{name}_{AUTOMATIC}": f"{title}, automatic links" for name, title in TITLES.items()}
BLIND = ("text_only", "text_only_hiding", "links_off", "category_from_word", "imagination")
PAPERS_DATA, DETECTED, DESCRIPTIONS = "photos", "photos_detected", "descriptions"
WHOLE_DATA = ("full", "subwords", "pretrained")
NAMING = ("system", "language", "data", "recipe", "seeds")


def runs_of(rows: list[Row], **wanted: str) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _seeds(runs: list[Row], column: str) -> list[float]:
    return [float(run[column]) for run in runs if run[column]]


def cell(runs: list[Row], column: str) -> str:
    """The mean with its 95% t-interval over seeds, or a run with its bootstrap interval."""
    values = _seeds(runs, column)
    if len(set(values)) < 2:
        return mean_cell([run for run in runs if run[column]][:1], column)
    low, high = ttest_1samp(values, 0).confidence_interval()
    return f"{mean(values):.2f} [{low:.2f}, {high:.2f}]"


def gain(runs: list[Row], baseline: list[Row], column: str) -> str:
    """The difference of the means, with Welch's 95% interval if both have several seeds."""
    values, others = _seeds(runs, column), _seeds(baseline, column)
    if not (values and others) or runs == baseline:
        return "-"
    difference = f"{mean(values) - mean(others):+.2f}"
    if min(len(values), len(others)) < 2:
        return difference
    low, high = ttest_ind(values, others, equal_var=False).confidence_interval()
    return f"{difference} [{low:+.2f}, {high:+.2f}]"


def papers_recipe(rows: list[Row]) -> Table:
    """Each system's gain over Text-only, beside the gain that the paper reports."""
    rows, cells = runs_of(rows, recipe="paper"), []
    for (title, lang, data, _, seeds), runs in groups(rows):
        baseline = runs_of(rows, data=data, lang=lang, system="text_only")
        cells.append([title, lang, seeds])
        for metric, published in PAPER.items():
            theirs = "-"
            if (system := runs[0]["system"]) in published:
                score, text_only = (published[n][LANGS.index(lang)] for n in (system, "text_only"))
                theirs = f"{score:.2f}" + f" ({score - text_only:+.2f})" * (system != "text_only")
            cells[-1] += [cell(runs, metric), gain(runs, baseline, metric), theirs]
    header = [title for name in ("Meteor", "LTA") for title in (name, "gain", "paper")]
    return Table(["system", "language", "seeds", *header], cells)


def beside_the_paper(rows: list[Row], metric: str) -> Table:
    """In the layout of the paper's Tables 1 and 2."""
    cells = []
    for name, published in PAPER[metric].items():
        cells.append([TITLES[name]])
        for lang, theirs in zip(LANGS, published, strict=True):
            data = DETECTED if name.endswith(AUTOMATIC) else PAPERS_DATA
            runs = runs_of(rows, data=data, system=name, lang=lang)
            cells[-1] += [cell(runs, metric), f"{theirs:.2f}"]
    header = [title for lang in LANGS for title in (f"EN-{lang.upper()}", "paper")]
    return Table(["system", *header], cells)


def groups(rows: list[Row]) -> Iterator[tuple[list[str], list[Row]]]:
    """The seeds of each system, with the cells that name it."""
    found: dict[tuple[str, ...], list[Row]] = {}
    order = [*TITLES]
    for row in sorted(rows, key=lambda r: (r["data"], r["lang"], order.index(r["system"]))):
        found.setdefault((row["system"], row["lang"], row["data"], row["recipe"]), []).append(row)
    for (system, *rest), runs in found.items():
        yield [TITLES[system], *rest, str(len(runs))], runs


def choices(rows: list[Row]) -> Table:
    metrics = ("bleu", "choices", "choices_wrong_picture", "choices_chance")
    cells = [
        [names[0], names[-1], *(cell(runs, metric) for metric in metrics)]
        for names, runs in groups(runs_of(rows, data=DESCRIPTIONS))
    ]
    return Table(["system", "seeds", "BLEU", "choice score", "wrong pictures", "chance"], cells)


def all_sentences(rows: list[Row]) -> Table:
    """The runs on all 29,000 real pairs, with test 2018 beside test 2016."""
    columns = [prefix + name for name in ("bleu", "meteor") for prefix in ("", TEST_2018)]
    cells = []
    for (title, lang, _, recipe, _), runs in groups([r for r in rows if r["data"] in WHOLE_DATA]):
        means = (cell(runs, column).partition(" ")[0] for column in columns)
        cells.append([title, lang, recipe, *means])
    header = [f"{name} {year}" for name in ("BLEU", "Meteor") for year in (2016, 2018)]
    return Table(["system", "language", "recipe", *header], cells)


def scores(rows: list[Row]) -> Table:
    cells = [
        [*names, *(cell(runs, metric) for metric in ("bleu", "meteor", "lta"))]
        for names, runs in groups(rows)
    ]
    return Table([*NAMING, "BLEU", "Meteor", "LTA"], cells)


def probes(rows: list[Row]) -> Table:
    cells = []
    for names, runs in groups([row for row in rows if row["system"] not in BLIND]):
        p = p_value(max(float(run["picture_p"]) for run in runs))
        drops = f"{cell(runs, 'picture_drop')}, {p}", cell(runs, "picture_bleu_drop")
        grounding = cell(runs, "grounding"), cell(runs, "grounding_chance")
        cells.append([*names, *drops, *grounding])
    return Table([*NAMING, "drop in nats", "drop in BLEU", "% grounding", "chance"], cells)


def pages(rows: list[Row]) -> dict[Path, str]:
    """Each page, with its tables written anew. A table follows a comment with its name."""
    tables = {
        "choices": choices(rows),
        "meteor": beside_the_paper(rows, "meteor"),
        "lta": beside_the_paper(rows, "lta"),
        "recipe": papers_recipe(rows),
        "all": all_sentences(rows),
        "scores": scores(rows),
        "probes": probes(rows),
    }

    def rewritten(match: re.Match[str]) -> str:
        return f"<!--{match[1]}-->\n\n{tables[match[1]].render('markdown')}\n\n"

    table = re.compile(r"<!--(\w+)-->\n\n(?:\|.*\n)*\n?")
    return {page: table.sub(rewritten, read_text(page)) for page in PAGES}


if __name__ == "__main__":
    for page, text in pages(read_results(ROOT / "benchmarks/results/multi30k.csv")).items():
        write_text(page, text)
