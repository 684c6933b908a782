"""Several systems on several splits, as one table."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fairseq_mmt.evaluation.report.findings import Findings
from fairseq_mmt.metrics.metrics import Metric, Ter
from fairseq_mmt.metrics.scores import Scores
from fairseq_mmt.metrics.scoring import MetricChoice
from fairseq_mmt.metrics.test_set import TestSet
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.tables import Table, p_value

# What was found in each run of each system. The first system is the baseline.
BySystem = Mapping[str, Sequence[Findings]]
_PROBES = ("wrong_picture", "contrastive", "grounding")


def metrics_by_split(
    test_sets: Mapping[str, TestSet],
    choice: MetricChoice,
    lists: Sequence[Path],
    subset: Path | None,
) -> dict[str, list[Metric]]:
    """Each list of ambiguous words serves the splits that it was made for."""
    found, used = {}, set()
    faults: dict[Path, InputError] = {}
    for split, test_set in test_sets.items():
        positions = test_set.positions(subset)
        found[split] = [m for m in choice.build(test_set, positions) if not isinstance(m, Ter)]
        for path in lists:
            try:
                lta = replace(choice, lta=path).lta_of(test_set, positions)
            except InputError as error:
                faults.setdefault(path, error)
                continue
            found[split].append(lta)
            used.add(path)
            break
    for path in faults.keys() - used:
        raise faults[path]
    return found


class Comparison:
    def __init__(self, resamples: int, seed: int) -> None:
        self._resamples, self._seed = resamples, seed
        self._splits: dict[str, tuple[Scores, BySystem]] = {}

    def add(
        self, split: str, test_set: TestSet, metrics: Sequence[Metric], found: BySystem
    ) -> None:
        outputs = {name: [run.outputs for run in runs] for name, runs in found.items()}
        scores = Scores(outputs, test_set, metrics, next(iter(found)), self._resamples, self._seed)
        self._splits[split] = scores, found

    def records(self) -> list[dict[str, Any]]:
        return [
            {"split": split, **record, "runs": [*map(_probes, found[record["system"]])]}
            for split, (scores, found) in self._splits.items()
            for record in scores.records()
        ]

    def table(self) -> Table:
        rows: list[dict[str, str]] = []
        notes: dict[str, None] = {}
        for split, (scores, found) in self._splits.items():
            own, systems = scores.table(), iter(found.values())
            for cells in own.rows:
                row = dict(zip(own.header, cells, strict=True))
                if cells[0].startswith("  against "):
                    rows.append(row)
                    continue
                runs = next(systems)
                rows.append({"split": split, **row, **_probe_cells(runs)})
            count = len(scores.columns)
            notes |= dict.fromkeys(f"{split}, {note}" for note in own.notes[:count])
            notes |= dict.fromkeys(own.notes[count:])
        last = ["contrastive", "wrong picture"]
        titles = [*dict.fromkeys(title for row in rows for title in row)]
        header = ["system", "split", *(each for each in titles[2:] if each not in last)]
        header += [each for each in last if each in titles]
        lines = [
            [row.get(title, "-" if "split" in row else "") for title in header] for row in rows
        ]
        return Table(header, lines, sorted(notes, key=lambda note: note.endswith(".")))


def _probes(run: Findings) -> dict[str, object]:
    found = {name: getattr(run, name) for name in _PROBES}
    return {
        "link_set": run.link_set,
        **{name: asdict(each) for name, each in found.items() if each},
    }


def _probe_cells(runs: Sequence[Findings]) -> dict[str, str]:
    cells = {}
    if shares := [run.contrastive.accuracy for run in runs if run.contrastive]:
        deviation = f" ± {statistics.stdev(shares):.2f}" if len(shares) > 1 else ""
        cells["contrastive"] = f"{statistics.mean(shares):.2f}{deviation}"
    if probed := [run.wrong_picture for run in runs if run.wrong_picture]:
        weakest = max(probed, key=lambda each: each.p)  # a verdict must hold for every seed
        cells["wrong picture"] = f"{weakest.short_verdict()}, {p_value(weakest.p)}"
    return cells
