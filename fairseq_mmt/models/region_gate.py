"""RegionGate: before the encoder, each linked word takes in its own regions through a gate.

A naming loss teaches it what the regions show, and ``--head-dropout`` gives it a reason to look.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.unpadded import on_real_rows
from fairseq_mmt.models.inputs import TRUE_WORDS, HeadLinks, RegionFeatures
from fairseq_mmt.models.method import Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.gate import Gate, Gated
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, normalized
from fairseq_mmt.modules.naming_loss import naming_loss


@dataclass
class RegionGateConfig(MethodConfig):
    region_embed_dim: int = flag(256, "size of a region's hidden layer")
    region_dropout: float = flag(0.3, "on a region's features")
    naming_weight: float = flag(1.0, "of the loss that teaches regions their words")


@register_method("region_gate")
class RegionGate(Method):
    config = RegionGateConfig
    learns_from_true_words = True
    fixed_inputs = {"regions": RegionFeatures(), "links": HeadLinks()}

    def __init__(self, cfg: RegionGateConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        hidden = cfg.region_embed_dim
        self.read = nn.Sequential(
            Dropout(cfg.region_dropout),
            Linear(sizes.inputs["regions"], hidden),
            nn.LayerNorm(hidden),
            nn.GELU(),
            Linear(hidden, sizes.embedding),
        )
        self.several = nn.Parameter(torch.zeros(sizes.embedding))
        self.gate = Gate(sizes.embedding)
        self.naming_weight = cfg.naming_weight

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Gated:
        features, present = inputs["regions"]
        # Embeddings have a length of about 1, and so should what is added to them.
        scale = embeddings.shape[-1] ** -0.5
        regions = on_real_rows(lambda rows: self.read(normalized(rows)) * scale, features, present)
        linked = (inputs["links"].states & present[:, None]).to(regions.dtype)  # (B, N, M)
        counts = linked.sum(dim=-1, keepdim=True)
        # The mean alone would not tell "men" from "man".
        visual = linked @ regions / counts.clamp(min=1) + (counts > 1) * self.several
        heads = counts[..., 0] > 0
        gates = self.gate(embeddings, visual, heads)
        loss = None
        if self.training and self.naming_weight:
            names = inputs[TRUE_WORDS].states if TRUE_WORDS in inputs else embeddings
            loss = self.naming_weight * naming_loss(visual[heads], names[heads])
        return Gated(embeddings + gates.states * visual, gates, loss)
