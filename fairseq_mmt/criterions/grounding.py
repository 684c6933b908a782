"""The grounding loss of a batch with its log, for whichever criterion adds it."""

import math
from collections.abc import Mapping

from fairseq.logging import metrics
from torch import Tensor

from fairseq_mmt.modules.grounding_loss import RegionScores, grounding_hits, grounding_loss


def logged_grounding_loss(
    rated: RegionScores, links: Mapping[str, Tensor]
) -> tuple[Tensor, dict[str, Tensor]]:
    loss, words = grounding_loss(rated, links["content"])
    hits, heads = grounding_hits(rated, links["head"])
    log = {"grounding_loss": loss.detach(), "grounded_words": words}
    return loss, log | {"grounding_hits": hits, "heads": heads}


def log_grounding(logging_outputs: list[dict[str, float]]) -> None:
    """The loss in bits for each linked word, and the accuracy in percent of the heads."""
    for name, key, scale, counted in (
        ("grounding_loss", "grounding_loss", 1 / math.log(2), "grounded_words"),
        ("grounding_accuracy", "grounding_hits", 100, "heads"),
    ):
        total, count = (
            float(sum(log.get(k, 0) for log in logging_outputs)) for k in (key, counted)
        )
        if count:
            metrics.log_scalar(name, scale * total / count, count, round=3)
