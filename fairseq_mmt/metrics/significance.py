"""The paired bootstrap (Koehn 2004), over sentences and, where there are several, over runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairseq_mmt.metrics.metrics import Metric

RESAMPLES = 1000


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


def estimate(
    metric: Metric,
    systems: Sequence[np.ndarray],
    baseline: int | None = None,
    resamples: int = 0,
    seed: int = 1,
) -> list[Estimate]:
    """Each system comes as (runs, sentences, statistics)."""
    scores = [tuple(metric.score(run.sum(axis=0)) for run in runs) for runs in systems]
    estimates = [Estimate(float(np.mean(runs)), runs) for runs in scores]
    if not resamples:
        return estimates
    # Every system sees the same sentences. Runs are independent, so each draws its own.
    samples = [
        np.fromiter(_resampled(metric, runs, resamples, seed, number), float)
        for number, runs in enumerate(systems)
    ]
    for number, sample in enumerate(samples):
        found = estimates[number] = replace(estimates[number], interval=_interval(sample))
        if baseline is not None and number != baseline:
            change, changes = found.score - estimates[baseline].score, sample - samples[baseline]
            # Centred, the resampled changes show what chance alone does. Two-sided.
            as_large = np.abs(changes - changes.mean()) >= abs(change) - 1e-9
            p = float(as_large.sum() + 1) / (resamples + 1)
            estimates[number] = replace(
                found, change=change, change_interval=_interval(changes), p=p
            )
    return estimates


def _resampled(
    metric: Metric, runs: np.ndarray, resamples: int, seed: int, system: int
) -> Iterator[float]:
    sentences, seeds = np.random.default_rng(seed), np.random.default_rng([seed, system + 1])
    run_count, size, _ = runs.shape
    for _ in range(resamples):
        counts = np.bincount(sentences.integers(size, size=size), minlength=size)
        chosen = np.ravel(seeds.integers(run_count, size=run_count)).tolist()
        scores = {run: metric.score(counts @ runs[run]) for run in set(chosen)}
        yield sum(scores[run] for run in chosen) / run_count


def _interval(sample: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(sample, [2.5, 97.5]).tolist()
    return low, high
