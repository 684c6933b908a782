"""Takes the runs of a grid from their data to their rows, tables and reports."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.evaluation.report.findings import examine
from fairseq_mmt.evaluation.report.page import write_report
from fairseq_mmt.experiments.data_steps import make_data
from fairseq_mmt.experiments.grid import Cell, Grid
from fairseq_mmt.experiments.recipes import find_recipe
from fairseq_mmt.experiments.results import Row, add_result, read_results, results_table
from fairseq_mmt.experiments.run import Run
from fairseq_mmt.experiments.stamps import read_stamp
from fairseq_mmt.experiments.trained import MODEL
from fairseq_mmt.metrics.scores import Scores
from fairseq_mmt.metrics.scoring import MetricChoice
from fairseq_mmt.metrics.significance import RESAMPLES
from fairseq_mmt.metrics.test_set import TestSet
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, fingerprint, read_lines, write_text
from fairseq_mmt.tasks.loading import Search
from fairseq_mmt.vision.folders import PhotoFolders

_FINDINGS = "findings.json"


def run_cells(grid: Grid, cells: Sequence[Cell], gpus: int) -> list[str]:
    """Goes on past a run that fails, and returns the names of those."""
    read_results(grid.results)  # a damaged file is found now, and not after hours
    failed = []
    for cell in cells:
        print(f"== {cell}", flush=True)
        try:
            make_data(grid, cell)
            add_result(grid.results, _complete(grid, cell, gpus))
        except (InputError, OSError) as error:
            print(f"{cell} failed: {error}", file=sys.stderr, flush=True)
            failed.append(str(cell))
    return failed


def _choice(grid: Grid, cell: Cell) -> MetricChoice:
    return MetricChoice(meteor=grid.meteor, lta=grid.lta.get(cell.lang))


def _complete(grid: Grid, cell: Cell, gpus: int) -> Row:
    databin, folder = DataBin.open(grid.databin(cell)), grid.folder(cell)
    test_set = TestSet.of_split(databin, grid.split)
    metrics = _choice(grid, cell).build(test_set, range(len(test_set)))
    recipe, settings = find_recipe(cell.recipe), (grid.select_by, gpus, cell.train_flags)
    run = Run(databin, cell.system, recipe, folder, cell.seed, cell.links, *settings)
    run.complete([grid.split])
    findings = _findings(grid, run)
    row = {"data": cell.data.name, "system": cell.system_name, "lang": cell.lang}
    row |= {"seed": str(cell.seed), "recipe": cell.recipe, "sentences": str(len(test_set))}
    scores = Scores({"": [findings["outputs"]]}, test_set, metrics, None, RESAMPLES)
    for column in scores.columns:
        name, (found,) = column.metric.name, column.estimates
        row[name] = f"{found.score:.2f}"
        if found.interval and name in ("bleu", "meteor", "lta"):
            row[f"{name}_low"], row[f"{name}_high"] = (f"{edge:.1f}" for edge in found.interval)
        if name == "meteor":
            row["meteor_modules"] = column.signature.partition("modules:")[2].partition("|")[0]
    if grounding := findings.get("grounding"):
        row["grounding"] = f"{grounding['accuracy']:.1f}"
    if wrong := findings.get("wrong_picture"):
        row["picture_drop"] = f"{wrong['log_probability_drop']:.3f}"
        row["picture_p"] = f"{wrong['p']:.2g}"
        row["picture_bleu_drop"] = f"{wrong['bleu_drop']:.2f}"
        row["verdict"] = wrong["verdict"]
    stamp = read_stamp(folder) or {}
    row |= {name: stamp.get(name, "") for name in ("hardware", "commit")}
    return row | {"minutes": f"{run.minutes():.1f}"}


def _findings(grid: Grid, run: Run) -> dict[str, Any]:
    """The probes decode the test set several times, so their results are kept."""
    path, output = run.folder / _FINDINGS, run.output(grid.split)
    generated = (read_stamp(run.folder) or {})["outputs"][grid.split]
    state = fingerprint(generated, file_fingerprint(output), grid.shuffles)
    if path.exists() and (kept := json.loads(path.read_bytes()))["state"] == state:
        return kept
    search = Search(**run.recipe.search)  # type: ignore[arg-type]
    probed = ProbedModel(run.folder / MODEL, run.databin.path, grid.split, search)
    findings = examine(probed, grid.shuffles, seed=1) | {"state": state}
    # What is scored is what fairseq-generate wrote.
    findings["outputs"] = (read_lines(output) + [""] * len(probed.examples))[: len(probed.examples)]
    write_text(path, json.dumps(findings))
    return findings


def write_summaries(grid: Grid) -> Iterator[str]:
    """The table of all rows, and a report for each data-bin. Yields what to print."""
    if rows := read_results(grid.results):
        table = results_table(rows)
        for form, suffix in (("markdown", "md"), ("latex", "tex")):
            write_text(grid.out / f"results.{suffix}", table.render(form) + "\n")
        yield table.render()
    tables: dict[str, list[Cell]] = {}
    for cell in sorted(grid.cells, key=lambda cell: cell.system_name != "text_only"):
        if (grid.folder(cell) / _FINDINGS).exists():
            tables.setdefault(cell.table, []).append(cell)
    for name, cells in tables.items():
        findings: dict[str, list[Any]] = {}
        one_recipe = len({cell.recipe for cell in cells}) == 1
        for cell in cells:
            system = cell.system_name if one_recipe else f"{cell.system_name}, {cell.recipe}"
            kept = json.loads((grid.folder(cell) / _FINDINGS).read_bytes())
            findings.setdefault(system, []).append(kept)
        databin, path = DataBin.open(grid.databin(cells[0])), grid.out / name / "report.html"
        folders = PhotoFolders.of(databin, [], required=False)
        write_report(path, databin, grid.split, findings, _choice(grid, cells[0]), folders)
        yield f"wrote {path}"
