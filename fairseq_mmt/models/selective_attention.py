"""Selective Attention (Li et al. 2022): words attend to patches, and a gate mixes the two."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import ChoiceEnum

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.models.inputs import GridFeatures, Input, PatchFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.gate import Gate
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, masked_softmax, normalized

_Kinds: Any = ChoiceEnum(["grid", "patches"])


@dataclass
class SelectiveAttentionConfig(MethodConfig):
    attend_to: _Kinds = flag("grid", "a ResNet's grid, or a vision Transformer's patches")


@register_method("selective_attention")
class SelectiveAttention(Method):
    config = SelectiveAttentionConfig

    @classmethod
    def inputs(cls, cfg: SelectiveAttentionConfig) -> dict[str, Input]:
        return {"patches": GridFeatures() if cfg.attend_to == "grid" else PatchFeatures()}

    def __init__(self, cfg: SelectiveAttentionConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.project = Linear(sizes.inputs["patches"], sizes.word_state, bias=False)
        self.gate = Gate(sizes.word_state)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        """H_attn = softmax(H_text H_img^T / √d) H_img, and H = (1 - λ) H_text + λ H_attn."""
        text, mask = words.states, inputs["patches"].mask
        patches = self.project(normalized(inputs["patches"].states))  # (B, K, d)
        weights = masked_softmax(text @ patches.mT * text.shape[-1] ** -0.5, mask[:, None])
        attended = weights @ patches
        gates = self.gate(text, attended, words.mask & mask[:, :1])
        return Grounded(Memory(text + gates.states * (attended - text), words.mask), gates=gates)
