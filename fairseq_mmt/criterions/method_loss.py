"""Makes a method's own loss count under a criterion that knows nothing of it."""

import math
from collections.abc import Callable
from typing import Any

from fairseq.logging import metrics
from torch import Tensor, nn

from fairseq_mmt.models.encoder import MultimodalEncoder

# A batch's loss, the number that its gradient is divided by, and its log.
Judged = tuple[Tensor, int, dict[str, Any]]
Criterion = Callable[[nn.Module, Any], Judged]


def counting_method_loss(criterion: Criterion, encoder: MultimodalEncoder) -> Criterion:
    """A criterion that logs ``method_loss`` has added it already."""

    def judge(model: nn.Module, sample: Any) -> Judged:
        found: list[Tensor | None] = []  # a criterion may run the model several times
        with encoder.register_forward_hook(lambda _, __, result: found.append(result.method_loss)):
            loss, sample_size, log = criterion(model, sample)
        losses = [each for each in found if each is not None]
        if losses and "method_loss" not in log:
            own = sum(losses[1:], losses[0])
            loss, log = loss + own, {**log, "method_loss": own.detach()}
        return loss, sample_size, {**log, "method_size": sample_size} if losses else log

    return judge


def log_method_loss(logging_outputs: list[dict[str, float]]) -> None:
    """In bits, as every loss in fairseq."""
    loss, size = (
        float(sum(log.get(key, 0) for log in logging_outputs))
        for key in ("method_loss", "method_size")
    )
    if size:
        metrics.log_scalar("method_loss", loss / math.log(2) / size, size, round=3)
