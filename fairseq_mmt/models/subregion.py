"""SubrAttention: the decoder attends to the cells of the picture's grid (section 4.1)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

import torch

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.models.inputs import GridFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes, feature_dropout
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.memory import Memory, normalized, on_text_scale
from fairseq_mmt.modules.revisions import Revised


@dataclass
class SubregionConfig(MethodConfig):
    grid_dropout: Optional[float] = flag(
        None, "on whole channels of the grid (default: 0.5, or 0 if few)"
    )


@register_method("subregion")
class Subregion(Method, Revised):
    config = SubregionConfig
    fixed_inputs = {"grid": GridFeatures()}

    def __init__(self, cfg: SubregionConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.picture_memory = PictureMemory(sizes.inputs["grid"])
        self.dropout = Dropout(feature_dropout(cfg.grid_dropout, 0.5, sizes.inputs["grid"]))

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        cells, mask = inputs["grid"]
        if self.equations == 1:
            return Grounded(words, Memory(normalized(cells), mask))
        cells = on_text_scale(cells)
        if self.training:  # dropout of single values would vanish in the mean over cells
            cells = cells * self.dropout(torch.ones_like(cells[:, :1]))
        return Grounded(words, Memory(cells, mask))
