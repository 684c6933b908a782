"""The paired bootstrap (Koehn 2004), over sentences and, where there are several, over runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairseq_mmt.text.metrics import Scale

RESAMPLES = 1000
LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    """Intervals hold 95%. ``change`` is against the baseline."""

    score: float  # the mean over runs
    runs: tuple[float, ...]
    interval: tuple[float, float] | None = None
    change: float | None = None
    change_interval: tuple[float, float] | None = None
    p: float | None = None

    @property
    def deviation(self) -> float | None:
        return float(np.std(self.runs, ddof=1)) if len(self.runs) > 1 else None


@dataclass(frozen=True)
class PairTest:
    """One system against another. ``corrected_p`` allows for the tests of all other pairs."""

    change: float
    interval: tuple[float, float]
    p: float
    corrected_p: float

    def reversed(self) -> "PairTest":
        low, high = self.interval
        return replace(self, change=0 - self.change, interval=(-high, -low))


class Bootstrap(NamedTuple):
    estimates: list[Estimate]
    pairs: dict[tuple[int, int], PairTest]  # by the numbers of a system and of the other


def bootstrap(
    metric: Scale,
    systems: Sequence[np.ndarray],
    baseline: int | None = None,
    resamples: int = 0,
    seed: int = 1,
) -> Bootstrap:
    """Scores, intervals and pair tests. Each system is (runs, sentences, statistics)."""
    scores = [tuple(metric.score(run.sum(axis=0)) for run in runs) for runs in systems]
    estimates = [Estimate(float(np.mean(runs)), runs) for runs in scores]
    if not resamples:
        return Bootstrap(estimates, {})
    # Every system sees the same sentences. Runs are independent, so each draws its own.
    samples = [
        np.fromiter(_resampled(metric, runs, resamples, seed, number), float)
        for number, runs in enumerate(systems)
    ]
    pairs = _pair_tests([estimate.score for estimate in estimates], samples)
    for number, sample in enumerate(samples):
        bounded = estimates[number] = replace(estimates[number], interval=_interval(sample))
        if baseline is not None and (test := pairs.get((number, baseline))):
            estimates[number] = replace(
                bounded, change=test.change, change_interval=test.interval, p=test.p
            )
    return Bootstrap(estimates, pairs)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for their number by the method of Holm (1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def _pair_tests(
    scores: Sequence[float], samples: Sequence[np.ndarray]
) -> dict[tuple[int, int], PairTest]:
    tests = {}
    for first, second in combinations(range(len(scores)), 2):
        change, changes = scores[second] - scores[first], samples[second] - samples[first]
        # Centred, the resampled changes show what chance alone does. Two-sided.
        as_large = np.abs(changes - changes.mean()) >= abs(change) - 1e-9
        p = float(as_large.sum() + 1) / (len(changes) + 1)
        tests[second, first] = PairTest(change, _interval(changes), p, p)
    for pair, corrected in zip(list(tests), holm([test.p for test in tests.values()]), strict=True):
        tests[pair] = replace(tests[pair], corrected_p=corrected)
        tests[pair[1], pair[0]] = tests[pair].reversed()
    return tests


def _resampled(
    metric: Scale, runs: np.ndarray, resamples: int, seed: int, system: int
) -> Iterator[float]:
    sentences, seeds = np.random.default_rng(seed), np.random.default_rng([seed, system + 1])
    run_count, size, _ = runs.shape
    for _ in range(resamples):
        counts = np.bincount(sentences.integers(size, size=size), minlength=size)
        drawn = np.ravel(seeds.integers(run_count, size=run_count)).tolist()
        scores = {run: metric.score(counts @ runs[run]) for run in set(drawn)}
        yield sum(scores[run] for run in drawn) / run_count


def _interval(sample: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(sample, [2.5, 97.5]).tolist()
    return low, high
