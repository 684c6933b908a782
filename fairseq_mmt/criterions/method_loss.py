"""Adds the grounding loss and a method's loss to a criterion that knows of neither."""

from collections.abc import Callable

from torch import Tensor, nn

from fairseq_mmt.criterions.grounding import logged_grounding_loss
from fairseq_mmt.models.encoder import Encoded, MultimodalEncoder
from fairseq_mmt.models.inputs import Batch

# A batch's loss, the number that its gradient is divided by, and its log.
Judged = tuple[Tensor, int, dict[str, Tensor | float]]
Criterion = Callable[[nn.Module, Batch], Judged]


def counting_method_loss(
    criterion: Criterion, encoder: MultimodalEncoder, grounding_weight: float
) -> Criterion:
    """Wraps a criterion. If that logs one of the two losses, it has added that one itself."""

    def judge(model: nn.Module, sample: Batch) -> Judged:
        passes: list[Encoded] = []  # a criterion may run the model several times
        with encoder.register_forward_hook(lambda _, __, encoded: passes.append(encoded)):
            loss, sample_size, log = criterion(model, sample)
        losses = [encoded.method_loss for encoded in passes if encoded.method_loss is not None]
        if losses and "method_loss" not in log:
            total = sum(losses[1:], losses[0])
            loss, log = loss + total, {**log, "method_loss": total.detach()}
        for encoded in passes if "grounding_loss" not in log else ():
            if (rated := encoded.grounded.region_scores) is not None:
                grounding, grounding_log = logged_grounding_loss(rated, sample["links"])
                loss = loss + grounding_weight * grounding if grounding_weight else loss
                log = {**log, **grounding_log}
        return loss, sample_size, {**log, "method_size": sample_size} if losses else log

    return judge
