"""Label-smoothed cross-entropy, plus the weighted grounding loss of Eq. 10 and a method's own."""

from dataclasses import dataclass
from typing import Optional

from fairseq import utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from fairseq.tasks import FairseqTask
from omegaconf import II
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.criterions.grounding import logged_grounding_loss
from fairseq_mmt.criterions.logging_means import BITS, Logs, log_mean
from fairseq_mmt.models.inputs import Batch
from fairseq_mmt.modules.translation_loss import translation_loss


@dataclass
class GroundedCrossEntropyConfig(FairseqDataclass):
    label_smoothing: float = flag(0.0, "the share of the target that goes to other words")
    grounding_weight: Optional[float] = flag(
        None, "of the grounding loss (default: the architecture's)"
    )
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("grounded_cross_entropy", dataclass=GroundedCrossEntropyConfig)
class GroundedCrossEntropy(FairseqCriterion):
    def __init__(
        self,
        task: FairseqTask,
        label_smoothing: float,
        grounding_weight: float | None,
        sentence_avg: bool,
    ) -> None:
        super().__init__(task)
        if not 0 <= label_smoothing < 1:
            raise InputError(
                f"--label-smoothing must be from 0 to below 1, but is {label_smoothing}."
            )
        if not getattr(task, "loads_pictures", False):
            raise InputError("grounded_cross_entropy needs --task multimodal_translation.")
        self.label_smoothing = label_smoothing
        self.grounding_weight = grounding_weight  # for None, the task enters the model's
        self.sentence_avg = sentence_avg

    def forward(
        self, model: nn.Module, sample: Batch, reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Tensor | int]]:
        target = sample["target"]
        real = target != self.padding_idx

        def output_layer(features: Tensor, weight: Tensor, bias: Tensor | None) -> object:
            return translation_loss(
                features[real], weight, bias, target[real], self.label_smoothing
            )

        (loss, nll), extra = model(**sample["net_input"], output_layer=output_layer)
        sample_size = sample["nsentences"] if self.sentence_avg else sample["ntokens"]
        log = {
            "translation_loss": loss.detach().clone(),
            "nll_loss": nll,
            "ntokens": sample["ntokens"],
            "nsentences": sample["nsentences"],
            "sample_size": sample_size,
        }
        # This depends on the model alone, so every worker logs the same keys, links or not.
        if (rated := extra["region_scores"]) is not None:
            grounding, grounding_log = logged_grounding_loss(rated, sample["links"])
            log |= grounding_log
            if self.grounding_weight:
                loss = loss + self.grounding_weight * grounding
        if (extra_loss := extra["method_loss"]) is not None:
            loss, log["method_loss"] = loss + extra_loss, extra_loss.detach()
        if (gates := extra["gates"]) is not None:
            log["gate"] = (gates.states.detach().float().mean(dim=-1) * gates.mask).sum()
            log["gated_words"] = gates.mask.sum()
        if (weights := extra.get("picture_weights")) is not None:
            log["picture_weight"] = weights[real].float().sum()
            log["mixed_tokens"] = sample["ntokens"]
        # A copy of its own, because the trainer multiplies an idle worker's loss by 0 in place.
        return loss.clone(), sample_size, {"loss": loss.detach(), **log}

    @classmethod
    def reduce_metrics(cls, logging_outputs: Logs) -> None:
        log_mean(logging_outputs, "loss", "sample_size", BITS)
        log_mean(logging_outputs, "translation_loss", "sample_size", BITS)
        log_mean(logging_outputs, "nll_loss", "ntokens", BITS)
        log_mean(logging_outputs, "gate", "gated_words")
        log_mean(logging_outputs, "picture_weight", "mixed_tokens")
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
