"""Several systems scored by several metrics, as a table or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import starmap

import numpy as np

from fairseq_mmt.common.errors import warn
from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.research.metrics.significance import Estimate, PairTest, bootstrap
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.text.metrics import Metric, Scale

# Each system's runs, and each run's translations.
Systems = Mapping[str, Sequence[Sequence[str]]]


@dataclass(frozen=True)
class Column:
    metric: Scale
    signature: str
    names: list[str]  # of the systems that have this score, which scores from files may not
    estimates: list[Estimate]
    pairs: Mapping[tuple[int, int], PairTest]

    def of(self, name: str) -> Estimate | None:
        return self.estimates[self.names.index(name)] if name in self.names else None

    def tests_of(self, name: str) -> dict[str, PairTest]:
        """The system's test against each other system, by that one's name."""
        number = self.names.index(name)
        tests = ((other, self.pairs.get((number, at))) for at, other in enumerate(self.names))
        return {other: test for other, test in tests if test}

    def details(self, name: str, with_pairs: bool) -> dict[str, object]:
        at = self.names.index(name)
        details = {**vars(self.estimates[at]), "deviation": self.estimates[at].deviation}
        details |= {"rank": self.rank(at), "chance": self.metric.chance}
        if with_pairs:
            details["against"] = {other: asdict(t) for other, t in self.tests_of(name).items()}
        return {key: value for key, value in details.items() if value is not None}

    def rank(self, system: int) -> int:
        sign = 1 if self.metric.higher_is_better else -1
        score = sign * self.estimates[system].score
        return 1 + sum(sign * other.score > score + 1e-9 for other in self.estimates)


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
        self.columns: list[Column] = []
        self._baseline, self.resamples, self.seed = baseline, resamples, seed
        self._test_set, self._runs = test_set, {name: len(runs) for name, runs in systems.items()}
        texts = [*test_set.references, *(run for runs in systems.values() for run in runs)]
        longest = max((len(line.split()) for text in texts for line in text), default=0)
        for metric in metrics:
            if metric.most_words and longest > metric.most_words:
                warn(
                    f"{metric.title} is left out, as a sentence has over {metric.most_words} words"
                )
                continue
            statistics = {
                name: np.stack([metric.statistics(run, test_set.references) for run in runs])
                for name, runs in systems.items()
            }
            self.add_column(metric, statistics)

    def add_column(self, metric: Scale, statistics: Mapping[str, np.ndarray]) -> None:
        """``statistics`` has an array for each system: (runs, sentences, statistics)."""
        names = list(statistics)
        first = names.index(self._baseline) if self._baseline in names else None
        result = bootstrap(metric, list(statistics.values()), first, self.resamples, self.seed)
        signature = f"{self._test_set.signature}|{metric.settings()}"
        self.columns.append(Column(metric, signature, names, *result))

    def record(self, name: str, with_pairs: bool = False) -> dict[str, object]:
        """One system's scores for JSON. ``with_pairs`` adds its tests against all the others."""
        scores, signatures, details = {}, {}, {}
        for column in self.columns:
            if estimate := column.of(name):
                metric = column.metric.name
                scores[metric], signatures[metric] = estimate.score, column.signature
                details[metric] = column.details(name, with_pairs)
        record = {"system": name, **scores, "signatures": signatures}
        return record | {"details": details} if details else record

    def records(self, other: "Scores | None" = None) -> list[dict[str, object]]:
        """``other`` holds the same systems, scored against other references."""
        if other is None:
            return [*map(self.record, self.names)]
        return [self.record(name) | {"other_references": other.record(name)} for name in self.names]

    def table(self) -> Table:
        header = ["system", *(column.metric.title for column in self.columns)]
        rows = []
        for name, runs in self._runs.items():
            cells = [(column.of(name), column.metric.digits) for column in self.columns]
            rows.append([f"{name} ({runs} runs)" if runs > 1 else name, *starmap(_cell, cells)])
            if self._is_tested(name):
                rows.append([f"  against {self._baseline}", *starmap(_change_cell, cells)])
        return Table(header, rows, self._notes())

    def system_rows(self) -> list[bool]:
        """For each row of the table, whether it is a system's own, and not that of its test."""
        return [flag for name in self.names for flag in (True, False)[: 1 + self._is_tested(name)]]

    def _is_tested(self, name: str) -> bool:
        return bool(self.resamples) and self._baseline not in (None, name)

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

    def signatures(self) -> list[str]:
        return [f"{column.metric.title}: {column.signature}" for column in self.columns]

    def chance_levels(self) -> list[str]:
        return [
            f"{column.metric.title}: chance is {column.metric.chance:.1f}."
            for column in self.columns
            if column.metric.chance is not None
        ]

    def legend(self) -> list[str]:
        notes = ["± is the standard deviation over runs."] if max(self._runs.values()) > 1 else []
        if self.resamples:
            notes.append(
                f"Brackets hold 95% intervals from a paired bootstrap ({self.resamples:,} "
                f"resamples, seed {self.seed})."
            )
        return notes

    def _notes(self) -> list[str]:
        return self.signatures() + self.chance_levels() + self.legend()


def _cell(estimate: Estimate | None, digits: int) -> str:
    if estimate is None:
        return "-"
    deviation = "" if estimate.deviation is None else f" ± {estimate.deviation:.{digits}f}"
    edges = ", ".join(f"{edge:.{digits - 1}f}" for edge in estimate.interval or ())
    return f"{estimate.score:.{digits}f}{deviation}{edges and f' [{edges}]'}"


def _change_cell(estimate: Estimate | None, digits: int) -> str:
    if estimate is None or estimate.change is None:
        return ""
    return f"{estimate.change:+.{digits}f}, {p_value(estimate.p or 0)}"
