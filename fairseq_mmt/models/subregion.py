"""SubrAttention: the decoder attends to the cells of the picture's grid (section 4.1)."""

from collections.abc import Mapping

from fairseq_mmt.models.inputs import GridFeatures, Input
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.memory import Memory, normalized


@register_method("subregion")
class Subregion(Method):
    @classmethod
    def inputs(cls, cfg: MethodConfig) -> dict[str, Input]:
        return {"grid": GridFeatures()}

    def __init__(self, cfg: MethodConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.picture_memory = PictureMemory(sizes.inputs["grid"])

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        grid = inputs["grid"]
        return Grounded(words, Memory(normalized(grid.states), grid.mask))
