"""The grounding loss of a batch with its log, for whichever criterion adds it."""

from collections.abc import Mapping

from torch import Tensor

from fairseq_mmt.modules.grounding_loss import RegionScores, grounding_hits, grounding_loss


def logged_grounding_loss(
    rated: RegionScores, links: Mapping[str, Tensor]
) -> tuple[Tensor, dict[str, Tensor]]:
    loss, words = grounding_loss(rated, links["content"])
    hits, heads = grounding_hits(rated, links["head"])
    log = {"grounding_loss": loss.detach(), "grounded_words": words}
    return loss, log | {"grounding_hits": hits, "heads": heads}
