"""A comparison as tables: with a row or with columns for each test set, and pair by pair."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from fairseq_mmt.common.printed_table import DAGGER, Marked, Table, p_value
from fairseq_mmt.research.evaluation.comparison import Comparison, Outcome
from fairseq_mmt.research.evaluation.probes.contrastive import CHANCE
from fairseq_mmt.research.evaluation.report.findings import Findings
from fairseq_mmt.research.metrics.scores import Column
from fairseq_mmt.research.metrics.significance import LEVEL

_MISSING = "-"
_CONTRASTIVE, _WRONG_PICTURE = "contrastive", "wrong picture"


def rows_table(comparison: Comparison) -> Table:
    """A row for each system and test set, with intervals and the test against the baseline."""
    rows: list[dict[str, str]] = []
    for outcome in comparison.outcomes:
        table, systems = outcome.scores.table(), iter(outcome.findings.values())
        for cells, is_system in zip(table.rows, outcome.scores.system_rows(), strict=True):
            row = dict(zip(table.header, cells, strict=True))
            if is_system:
                row = {"split": outcome.split, **row, **_probe_cells(next(systems), comparison)}
            rows.append(row)
    last = [_CONTRASTIVE, _WRONG_PICTURE]
    titles = [*dict.fromkeys(title for row in rows for title in row)]
    header = ["system", "split", *(name for name in titles[2:] if name not in last)]
    header += [name for name in last if name in titles]
    lines = [
        [row.get(title, _MISSING if "split" in row else "") for title in header] for row in rows
    ]
    legend = (note for outcome in comparison.outcomes for note in outcome.scores.legend())
    return Table(
        header, lines, [*_signatures(comparison), *dict.fromkeys(legend), *_notes(comparison)]
    )


def columns_table(comparison: Comparison) -> Table:
    """As papers print it: a row for each system, and a group of columns for each test set."""
    header, groups = ["system"], []
    columns: list[Mapping[str, str]] = []
    for outcome in comparison.outcomes:
        cells = {c.metric.title: _score_cells(c, comparison) for c in outcome.scores.columns}
        cells |= _probe_columns(outcome, comparison)
        header += cells
        columns += cells.values()
        groups.append((outcome.split, len(cells)))
    rows = [
        [name, *(column.get(name, _MISSING) for column in columns)] for name in comparison.systems
    ]
    notes = [*_signatures(comparison), *_legend(comparison), *_notes(comparison)]
    return Table(header, rows, notes, groups)


def pairs_table(comparison: Comparison) -> Table:
    rows = [
        [
            *(name, other, outcome.split, column.metric.title),
            Marked(
                f"{test.change:+.{column.metric.digits}f}",
                mark=DAGGER if test.corrected_p < LEVEL else "",
            ),
            *(p_value(p).removeprefix("p ").removeprefix("= ") for p in (test.p, test.corrected_p)),
        ]
        for outcome in comparison.outcomes
        for column in outcome.scores.columns
        for at, name in enumerate(column.names)
        for other, test in column.tests_of(name).items()
        if other in column.names[:at]
    ]
    note = (
        "p is corrected by Holm's method for all pairs on one test set and metric. "
        f"{DAGGER} marks a corrected p < {LEVEL}."
    )
    return Table(["system", "against", "split", "metric", "change", "p", "corrected"], rows, [note])


def _score_cells(column: Column, comparison: Comparison) -> dict[str, str]:
    baseline, digits = comparison.systems[0], column.metric.digits - 1
    runs = {name: e.runs for name, e in zip(column.names, column.estimates, strict=True)}
    tests = column.tests_of(baseline) if baseline in column.names else {}
    marked = {
        name
        for name, test in tests.items()
        if (test.corrected_p if comparison.all_pairs else test.p) < LEVEL
    }
    best = _best(runs, digits, column.metric.higher_is_better)
    return {
        name: Marked(_mean(scores, digits), name in best, DAGGER if name in marked else "")
        for name, scores in runs.items()
    }


def _probe_columns(outcome: Outcome, comparison: Comparison) -> dict[str, dict[str, str]]:
    columns: dict[str, dict[str, str]] = {_CONTRASTIVE: {}, _WRONG_PICTURE: {}}
    for name, runs in outcome.findings.items():
        for title, cell in _probe_cells(runs, comparison).items():
            columns[title][name] = cell
    shares = {name: _accuracies(outcome.findings[name]) for name in columns[_CONTRASTIVE]}
    best = _best(shares, 1, higher_is_better=True)
    columns[_CONTRASTIVE] = {n: Marked(_mean(runs, 1), n in best) for n, runs in shares.items()}
    return {title: cells for title, cells in columns.items() if cells}


def _best(runs: Mapping[str, Sequence[float]], digits: int, higher_is_better: bool) -> set[str]:
    """The systems whose rounded score is the best, or none if there is only one system."""
    shown = {name: round(statistics.mean(scores), digits) for name, scores in runs.items()}
    best = (max if higher_is_better else min)(shown.values(), default=None)
    return {name for name, value in shown.items() if value == best and len(shown) > 1}


def _mean(values: Sequence[float], digits: int) -> str:
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}"


def _accuracies(runs: Sequence[Findings]) -> list[float]:
    return [run.contrastive.accuracy for run in runs if run.contrastive]


def _probe_cells(runs: Sequence[Findings], comparison: Comparison) -> dict[str, str]:
    cells = {}
    if "contrastive" in comparison.shown and (shares := _accuracies(runs)):
        cells[_CONTRASTIVE] = _mean(shares, 2)
    probed = [run.wrong_picture for run in runs if run.wrong_picture]
    if "wrong_picture" in comparison.shown and probed:
        weakest = max(probed, key=lambda probe: probe.p)  # a verdict must hold for every seed
        cells[_WRONG_PICTURE] = f"{weakest.short_verdict()}, {p_value(weakest.p)}"
    return cells


def _signatures(comparison: Comparison) -> list[str]:
    return [f"{o.split}, {line}" for o in comparison.outcomes for line in o.scores.signatures()]


def _legend(comparison: Comparison) -> Iterator[str]:
    first = comparison.outcomes[0].scores
    if any(len(runs) > 1 for o in comparison.outcomes for runs in o.findings.values()):
        yield "± is the standard deviation over runs."
    if len(comparison.systems) > 1:
        corrected = ", corrected by Holm's method for all pairs" if comparison.all_pairs else ""
        yield (
            f"The best of a column is in bold, or between stars. {DAGGER} differs from "
            f"{comparison.systems[0]} with p < {LEVEL} in a paired bootstrap "
            f"({first.resamples:,} resamples, seed {first.seed}{corrected})."
        )


def _notes(comparison: Comparison) -> Iterator[str]:
    baseline = comparison.systems[0]
    for outcome in comparison.outcomes:
        yield from (f"{outcome.split}, {level}" for level in outcome.scores.chance_levels())
        if "contrastive" in comparison.shown and any(map(_accuracies, outcome.findings.values())):
            yield f"{outcome.split}, {_CONTRASTIVE}: chance is {CHANCE:.1f}."
        yield from outcome.notes()
        columns = outcome.scores.columns
        if untested := [c.metric.title for c in columns if c.pairs and baseline not in c.names]:
            yield (
                f"{outcome.split}: {baseline} has no {', '.join(untested)}, so nothing is tested "
                "against it there."
            )
