"""CoAttention, and SupCoAttention, which adds the grounding loss (sections 4.2 and 4.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.models.inputs import RegionFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes, feature_dropout
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.coattention import CoAttention, RegionEncoder
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.grounding_loss import RegionScores
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory


@dataclass
class CoAttentionConfig(MethodConfig):
    region_embed_dim: int = flag(256, "size of a region after its nonlinear layer")
    coattention_dim: int = flag(256, "size of the attention maps of Eq. 8 and 9")
    region_dropout: Optional[float] = flag(
        None, "on a region's features (default: 0.3, or 0 if few)"
    )
    grounding_weight: Optional[float] = flag(
        None, "of Eq. 10 (default: 1 for _sup_coattention, and else 0)"
    )


@register_method("coattention")
class SourceCoAttention(Method):
    config = CoAttentionConfig
    scores_regions = True
    fixed_inputs = {"regions": RegionFeatures()}

    def __init__(self, cfg: CoAttentionConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        region_size, size = cfg.region_embed_dim, cfg.coattention_dim
        dropout = feature_dropout(cfg.region_dropout, 0.3, sizes.inputs["regions"])
        self.region_encoder = RegionEncoder(sizes.inputs["regions"], region_size, dropout)
        self.coattention = CoAttention(sizes.word_state, region_size, size)
        self.word_summary = Linear(sizes.word_state, size, bias=False)
        self.region_summary = Linear(region_size, size, bias=False)
        self.picture_memory = PictureMemory(size, is_single_vector=True)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        regions = self.region_encoder(inputs["regions"])
        attended = self.coattention(words, regions)
        summary = self.word_summary(attended.words) + self.region_summary(attended.regions)
        return Grounded(
            words,
            # Without a region the summary is that of the words, so every sentence has one.
            Memory(summary[:, None], words.mask[:, :1]),
            RegionScores(attended.region_scores, regions.mask),
        )


@register_method("sup_coattention")
class SupervisedCoAttention(SourceCoAttention):
    usual_grounding_weight = 1.0
