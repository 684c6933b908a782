"""``--score-reference`` with ``--print-alignment soft``, of which fairseq has only the hard one."""

from collections.abc import Sequence

from fairseq import utils
from fairseq.sequence_scorer import SequenceScorer
from torch import nn

from fairseq_mmt.models.inputs import Batch


class SoftAligningScorer(SequenceScorer):
    def generate(self, models: Sequence[nn.Module], sample: Batch, **kwargs: object) -> list:
        scored = super().generate(models, sample, **kwargs)
        sentences = zip(scored, sample["net_input"]["src_tokens"], sample["target"], strict=True)
        for (reference,), source, target in sentences:
            reference["alignment"] = utils.extract_soft_alignment(
                reference["attention"], source, target, self.pad, self.eos
            )
        return scored
