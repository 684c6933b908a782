"""Gated Fusion (Wu et al. 2021): each word's state takes in the whole picture through a gate."""

from collections.abc import Mapping

from fairseq_mmt.models.inputs import PooledFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.gate import Gate
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, normalized


@register_method("gated_fusion")
class GatedFusion(Method):
    fixed_inputs = {"picture": PooledFeatures()}

    def __init__(self, cfg: MethodConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.project = Linear(sizes.inputs["picture"], sizes.word_state, bias=False)
        self.gate = Gate(sizes.word_state)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        """H = H_text + Λ ⊙ W z."""
        picture = self.project(normalized(inputs["picture"].states))  # (B, 1, d)
        gates = self.gate(words.states, picture, words.mask & inputs["picture"].mask)
        return Grounded(Memory(words.states + gates.states * picture, words.mask), gates=gates)
