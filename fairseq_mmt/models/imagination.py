"""Imagination (Elliott and Kádár 2017): the encoder also learns to predict the picture's vector."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.inputs import Input, PooledFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.modules.ranking_loss import ranking_loss


@dataclass
class ImaginationConfig(MethodConfig):
    imagination_weight: float = flag(1.0, "of the loss for predicting the picture")
    imagination_margin: float = flag(0.1, "by which the right picture's cosine must be the highest")


@register_method("imagination")
class Imagination(Method):
    config = ImaginationConfig

    @classmethod
    def training_inputs(cls, cfg: ImaginationConfig) -> dict[str, Input]:
        return {"picture": PooledFeatures()}

    def __init__(self, cfg: ImaginationConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.weight, self.margin = cfg.imagination_weight, cfg.imagination_margin
        if not (self.weight >= 0 and 0 < self.margin <= 2):
            raise InputError(
                "--imagination-weight must be at least 0, and --imagination-margin above 0 and at "
                f"most 2, but they are {self.weight} and {self.margin}."
            )
        self.imagine = Linear(sizes.word_state, sizes.inputs["picture"], bias=False)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        """The imagined vector is tanh(W h), for the mean h of the words' states."""
        if not self.training:
            return Grounded(words)
        real = words.mask[..., None]
        imagined = torch.tanh(self.imagine((words.states * real).sum(dim=1) / real.sum(dim=1)))
        pictures, present = (part[:, 0] for part in inputs["picture"])
        loss = ranking_loss(imagined[present], pictures[present], self.margin)
        return Grounded(words, loss=self.weight * loss)
