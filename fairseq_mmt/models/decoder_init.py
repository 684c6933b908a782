"""The decoder starts from the whole picture's vector (Fig. 2a of Specia et al. 2021)."""

from collections.abc import Mapping

import torch

from fairseq_mmt.models.inputs import PooledFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, normalized


@register_method("decoder_init")
class DecoderInit(Method):
    fixed_inputs = {"picture": PooledFeatures()}

    def __init__(self, cfg: MethodConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.layer = Linear(sizes.inputs["picture"], sizes.decoder_state)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        picture = inputs["picture"]
        start = torch.tanh(self.layer(normalized(picture.states[:, 0])))
        return Grounded(words, start=start * picture.mask)
