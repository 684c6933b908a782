"""Several systems scored by several metrics, as a table or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairseq_mmt.metrics.metrics import Metric
from fairseq_mmt.metrics.significance import Estimate, estimate
from fairseq_mmt.metrics.test_set import TestSet
from fairseq_mmt.support.errors import warn
from fairseq_mmt.support.tables import Table, p_value

# Each system's runs, and each run's translations.
Systems = Mapping[str, Sequence[Sequence[str]]]


@dataclass(frozen=True)
class Column:
    metric: Metric
    signature: str
    estimates: list[Estimate]

    def rank(self, system: int) -> int:
        sign = 1 if self.metric.higher_is_better else -1
        own = sign * self.estimates[system].score
        return 1 + sum(sign * other.score > own + 1e-9 for other in self.estimates)


class Scores:
    def __init__(
        self,
        systems: Systems,
        test_set: TestSet,
        metrics: Sequence[Metric],
        baseline: str | None = None,
        resamples: int = 0,
        seed: int = 1,
    ) -> None:
        self.names = list(systems)
        self.columns = []
        self._baseline, self._resamples, self._seed = baseline, resamples, seed
        first = None if baseline is None else self.names.index(baseline)
        texts = [*test_set.references, *(run for runs in systems.values() for run in runs)]
        longest = max((len(line.split()) for text in texts for line in text), default=0)
        for metric in metrics:
            if metric.most_words and longest > metric.most_words:
                warn(
                    f"{metric.title} is left out, as a sentence has over {metric.most_words} words"
                )
                continue
            statistics = [
                np.stack([metric.statistics(run, test_set.references) for run in runs])
                for runs in systems.values()
            ]
            signature = f"{test_set.signature}|{metric.settings()}"
            estimates = estimate(metric, statistics, first, resamples, seed)
            self.columns.append(Column(metric, signature, estimates))

    def records(self, other: "Scores | None" = None) -> list[dict[str, Any]]:
        """``other`` holds the same systems, scored against other references."""
        records = []
        for at, name in enumerate(self.names):
            record: dict[str, Any] = {"system": name}
            record |= {each.metric.name: each.estimates[at].score for each in self.columns}
            record["signatures"] = {each.metric.name: each.signature for each in self.columns}
            for column in self.columns:
                found = column.estimates[at]
                details = {**vars(found), "deviation": found.deviation, "rank": column.rank(at)}
                record.setdefault("details", {})[column.metric.name] = {
                    key: value for key, value in details.items() if value is not None
                }
            records.append(record)
        for record, compared in zip(records, other.records() if other else (), strict=False):
            record["other_references"] = compared
        return records

    def table(self) -> Table:
        header = ["system", *(column.metric.title for column in self.columns)]
        rows = []
        for at, name in enumerate(self.names):
            estimates = [column.estimates[at] for column in self.columns]
            runs = len(estimates[0].runs)
            rows.append([f"{name} ({runs} runs)" if runs > 1 else name, *map(_cell, estimates)])
            if estimates[0].change is not None:
                rows.append([f"  against {self._baseline}", *map(_change_cell, estimates)])
        return Table(header, rows, self._notes())

    def comparison(self, other: "Scores") -> Table:
        """Table 6 of Frank et al.: what other references do to each score and rank."""
        header, rows = ["system"], [[name] for name in self.names]
        for first, second in zip(self.columns, other.columns, strict=False):
            header += [first.metric.title, "other", "change", "rank"]
            for at, row in enumerate(rows):
                before, after = first.estimates[at].score, second.estimates[at].score
                row += [f"{before:.2f}", f"{after:.2f}", f"{after - before:+.2f}"]
                row.append(f"{first.rank(at)} to {second.rank(at)}")
        return Table(header, rows, self._notes() + [f"other {note}" for note in other._notes()])

    def _notes(self) -> list[str]:
        notes = [f"{column.metric.title}: {column.signature}" for column in self.columns]
        if any(each.deviation is not None for each in self.columns[0].estimates):
            notes.append("± is the standard deviation over runs.")
        if self._resamples:
            notes.append(
                f"Brackets hold 95% intervals from a paired bootstrap ({self._resamples:,} "
                f"resamples, seed {self._seed})."
            )
        return notes


def _cell(found: Estimate) -> str:
    deviation = "" if found.deviation is None else f" ± {found.deviation:.2f}"
    interval = " [{:.1f}, {:.1f}]".format(*found.interval) if found.interval else ""
    return f"{found.score:.2f}{deviation}{interval}"


def _change_cell(found: Estimate) -> str:
    return f"{found.change:+.2f}, {p_value(found.p or 0)}"
