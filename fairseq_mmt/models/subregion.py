"""SubrAttention: the decoder attends to the cells of the picture's grid (section 4.1)."""

from collections.abc import Mapping

from fairseq_mmt.models.inputs import GridFeatures, Input
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.memory import Memory, normalized, on_text_scale
from fairseq_mmt.modules.revisions import Revised


@register_method("subregion")
class Subregion(Method, Revised):
    @classmethod
    def inputs(cls, cfg: MethodConfig) -> dict[str, Input]:
        return {"grid": GridFeatures()}

    def __init__(self, cfg: MethodConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.picture_memory = PictureMemory(sizes.inputs["grid"])

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        grid, scaled = inputs["grid"], normalized if self.equations == 1 else on_text_scale
        return Grounded(words, Memory(scaled(grid.states), grid.mask))
