"""Takes the runs of a grid from their data to their rows, tables and reports."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import write_text
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.research.evaluation.report.findings import Findings, unseen_sentences
from fairseq_mmt.research.evaluation.report.page import write_report
from fairseq_mmt.research.experiments import findings_cache as cache
from fairseq_mmt.research.experiments import results
from fairseq_mmt.research.experiments.data_plan import CHOICE_SPLIT
from fairseq_mmt.research.experiments.evaluator import Evaluator
from fairseq_mmt.research.experiments.grid import Cell, Grid
from fairseq_mmt.research.experiments.results import COLUMNS, TEST_2018, Row
from fairseq_mmt.research.experiments.run import Run
from fairseq_mmt.research.experiments.trained import MODEL
from fairseq_mmt.research.metrics.outputs import read_output
from fairseq_mmt.research.metrics.scores import Scores
from fairseq_mmt.research.metrics.scoring import MetricChoice
from fairseq_mmt.research.metrics.significance import RESAMPLES
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.tasks.loading import Search
from fairseq_mmt.text.metrics import Metric

_SPLIT_2018 = "test_2018_flickr"  # as prepare --multi30k names it


def run_cells(grid: Grid, cells: Sequence[Cell], gpus: int) -> list[str]:
    """Runs each cell and records its row, whatever the others do. Returns those that failed."""
    results.read_results(grid.results)  # a damaged file is found now, and not after hours
    failed = []
    for cell in cells:
        print(f"== {cell}", flush=True)
        try:
            grid.only(cell).make_data()
            results.add_result(grid.results, _complete(grid, cell, gpus))
        except (InputError, OSError) as error:
            print(f"{cell} failed: {error}", file=sys.stderr, flush=True)
            failed.append(str(cell))
    return failed


def _choice(grid: Grid, cell: Cell) -> MetricChoice:
    lta = grid.scoring.lta.get(cell.lang)
    return MetricChoice(meteor=grid.scoring.meteor, lta=Path(lta) if lta else None)


def _findings_file(folder: Path, split: str) -> Path:
    return folder / (f"findings-{split}.json" if split == CHOICE_SPLIT else "findings.json")


def _complete(grid: Grid, cell: Cell, gpus: int) -> Row:
    """Trains, translates, scores and probes one run, and returns its row of the results."""
    split = grid.scoring.split
    test_set = TestSet.of_split(DataBin.open(cell.databin), split)
    metrics = _choice(grid, cell).build(test_set, range(len(test_set)))
    record = grid.train(cell, gpus)
    run = grid.run(cell, gpus)  # opens the data-bin anew, as add-split may have changed it
    evaluator = Evaluator(run.databin, grid.scoring.shuffles)
    findings = evaluator.findings(run.folder, split, _findings_file(run.folder, split))
    row = {"data": cell.data, "system": cell.system_name, "lang": cell.lang}
    row |= {"seed": str(cell.seed), "recipe": cell.recipe, "sentences": str(len(test_set))}
    row |= _score_cells(_generated(run, split), test_set, metrics)
    if split == "test" and _SPLIT_2018 in run.databin.splits:
        try:
            row |= _test_2018_cells(run, MetricChoice(meteor=grid.scoring.meteor))
        except InputError as error:  # such as features that were extracted for other splits only
            warn(f"{cell} has no scores on {_SPLIT_2018}: {error}")
    if cell.plan.pairs:
        row |= _choice_cells(evaluator, run.folder)
    if grounding := findings.grounding:
        row["grounding"] = f"{grounding.accuracy:.1f}"
        row["grounding_chance"] = f"{grounding.random:.1f}"
        row["grounding_largest_box"] = f"{grounding.largest_box:.1f}"
    if wrong := findings.wrong_picture:
        row["picture_drop"] = f"{wrong.log_probability_drop:.3f}"
        row["picture_p"] = f"{wrong.p:.2g}"
        row["picture_bleu_drop"] = f"{wrong.bleu_drop:.2f}"
        row["verdict"] = wrong.verdict
    row |= {"precision": record.precision, "hardware": record.hardware, "commit": record.commit}
    return row | {"minutes": f"{run.minutes():.1f}"}


def _score_cells(outputs: list[str], test_set: TestSet, metrics: Sequence[Metric]) -> Row:
    cells = {}
    for column in Scores({"": [outputs]}, test_set, metrics, None, RESAMPLES).columns:
        name, (estimate,) = column.metric.name, column.estimates
        cells[name] = f"{estimate.score:.2f}"
        if estimate.interval and name in ("bleu", "meteor", "lta"):
            cells[f"{name}_low"], cells[f"{name}_high"] = (f"{e:.1f}" for e in estimate.interval)
        if name == "meteor":
            cells["meteor_modules"] = column.signature.partition("modules:")[2].partition("|")[0]
    return cells


def _test_2018_cells(run: Run, choice: MetricChoice) -> Row:
    """The scores, and for a model that reads pictures or links, how many sentences had none."""
    run.complete([_SPLIT_2018])
    test_set = TestSet.of_split(run.databin, _SPLIT_2018)
    metrics = [m for m in choice.build(test_set, range(len(test_set))) if m.name != "ter"]
    cells = {**_score_cells(_generated(run, _SPLIT_2018), test_set, metrics)}
    probed = ProbedModel([run.folder / MODEL], run.databin.path, _SPLIT_2018, Search())
    if probed.reads:
        cells["unseen"] = str(unseen_sentences(probed))
    return {TEST_2018 + name: cell for name, cell in cells.items() if TEST_2018 + name in COLUMNS}


def _choice_cells(evaluator: Evaluator, folder: Path) -> Row:
    """The choice score with right and wrong pictures. For a text-only model they are equal."""
    findings = evaluator.findings(folder, CHOICE_SPLIT, _findings_file(folder, CHOICE_SPLIT))
    items = TestSet.of_split(evaluator.databin, CHOICE_SPLIT)
    systems = {"right": [findings.outputs], "wrong": findings.wrong_outputs or [findings.outputs]}
    metrics = MetricChoice().build(items, range(len(items)))
    right, wrong = Scores(systems, items, metrics, None, RESAMPLES).columns[0].estimates
    low, high = (f"{edge:.1f}" for edge in right.interval or ())
    cells = {"choices": f"{right.score:.2f}", "choices_wrong_picture": f"{wrong.score:.2f}"}
    chance = f"{metrics[0].chance:.1f}"
    return cells | {"choices_low": low, "choices_high": high, "choices_chance": chance}


def _generated(run: Run, split: str) -> list[str]:
    """What fairseq-generate wrote, in the references' form. Unlike a probe, it may hide words."""
    lines = read_output(run.output(split), run.databin.split_entry(split).sentences, split).lines
    return [*map(run.databin.codec.as_reference, lines)]


def _finished_findings(grid: Grid, cell: Cell, split: str) -> Findings | None:
    """A run's stored findings, or None if it has none, or its model or test set has changed."""
    folder = grid.folder(cell)
    if not (path := _findings_file(folder, split)).exists():
        return None
    stored, databin = cache.KeptFindings.read(path), DataBin.open(cell.databin)
    fits = len(stored.outputs) == databin.split_entry(split).sentences
    inputs = stored.origin.inputs if stored.origin else {}
    if fits and (split_then := inputs.get(cache.SPLIT_INPUT)):  # version 0.1.0 recorded neither
        links = databin.manifest.links.get(stored.link_set)
        fits = links is not None and split in links.splits
        fits = fits and split_then == cache.split_state(databin, split, stored.link_set)
        if (folder / MODEL).exists():
            fits = fits and inputs[cache.MODEL_INPUT] == cache.model_state([folder / MODEL])
    if not fits:
        warn(f"{cell} is left out of the report, as its model or {split} has changed. Run it again")
        return None
    return stored.model_copy(update={"outputs": _generated(grid.run(cell), split)})


def write_summaries(grid: Grid) -> Iterator[str]:
    """Writes the table of all rows, and a report for each data-bin. Yields what to print."""
    if rows := results.read_results(grid.results):
        table = results.results_table(rows)
        for form, suffix in (("markdown", "md"), ("latex", "tex")):
            write_text(grid.out / f"results.{suffix}", table.render(form) + "\n")
        yield table.render()
    tables: dict[tuple[str, str], list[tuple[Cell, Findings]]] = {}
    for cell in sorted(grid.cells, key=lambda cell: cell.system_name != "text_only"):
        for split in grid.splits(cell):
            if run_findings := _finished_findings(grid, cell, split):
                tables.setdefault((cell.table, split), []).append((cell, run_findings))
    for (name, split), finished in tables.items():
        cells = [cell for cell, _ in finished]
        findings: dict[str, list[Findings]] = {}
        one_recipe = len({cell.recipe for cell in cells}) == 1
        for cell, run_findings in finished:
            system = cell.system_name if one_recipe else f"{cell.system_name}, {cell.recipe}"
            findings.setdefault(system, []).append(run_findings)
        file = "report.html" if split == grid.scoring.split else f"report-{split}.html"
        databin, path = DataBin.open(cells[0].databin), grid.out / name / file
        folders = SplitPhotos.of(databin, [], required=False)
        write_report(path, databin, split, findings, _choice(grid, cells[0]), folders)
        yield f"wrote {path}"
