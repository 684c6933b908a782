"""The tables of docs/research/results.md."""

import runpy

from fairseq_mmt.research.experiments.results import COLUMNS, read_results
from tests.helpers.commands import PACKAGE

BENCHMARKS = PACKAGE.parent / "benchmarks"
PAGE = runpy.run_path(str(BENCHMARKS / "results_page.py"))


def test_the_page_shows_the_results_file():
    for page, text in PAGE["pages"](read_results(BENCHMARKS / "results/multi30k.csv")).items():
        assert "| Text-only |" in text and text == page.read_text("utf-8")


def test_a_gain_over_seeds_has_its_interval_beside_the_papers():
    run = dict.fromkeys(COLUMNS, "") | {"data": "full", "lang": "cs", "recipe": "paper"}
    scores = {"text_only": (29, 30, 31), "explicit_proj": (31, 32, 33)}
    rows = [run | {"system": name, "meteor": str(s)} for name in scores for s in scores[name]]
    # With a deviation of 1: 4.303 / sqrt(3) for a mean, and 2.776 * sqrt(2 / 3) for the gain.
    assert PAGE["papers_recipe"](rows).rows[1][3:6] == [
        "32.00 [29.52, 34.48]",
        "+2.00 [-0.27, +4.27]",
        "30.63 (+1.73)",
    ]
