"""Turns the sums that batches have logged into the means that fairseq prints."""

import math

from fairseq.logging import metrics

Logs = list[dict[str, float]]  # one for each batch of each worker
BITS = 1 / math.log(2)  # in a nat. fairseq prints every loss in bits


def log_mean(logs: Logs, name: str, count_key: str, scale: float = 1, key: str = "") -> None:
    """The sum of ``key``, or else of ``name``, over the sum of ``count_key``, unless that is 0."""
    total, count = (float(sum(log.get(k, 0) for log in logs)) for k in (key or name, count_key))
    if count:
        metrics.log_scalar(name, scale * total / count, count, round=3)
