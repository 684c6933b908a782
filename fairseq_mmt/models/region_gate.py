"""RegionGate: before the encoder, each linked word takes in its own regions through a gate.

It learns to read them when it is trained with ``--head-dropout``.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from fairseq_mmt.data.inputs import HeadLinks, Input, RegionFeatures
from fairseq_mmt.models.method import Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.dropout import Dropout
from fairseq_mmt.modules.gate import Gate, Gated
from fairseq_mmt.modules.memory import Memory, normalized
from fairseq_mmt.modules.products import Linear


@dataclass
class RegionGateConfig(MethodConfig):
    region_embed_dim: int = field(default=256, metadata={"help": "size of a region's hidden layer"})
    region_dropout: float = field(default=0.3, metadata={"help": "on a region's features"})


@register_method("region_gate")
class RegionGate(Method):
    config = RegionGateConfig

    @classmethod
    def inputs(cls, cfg: Any) -> dict[str, Input]:
        return {"regions": RegionFeatures(), "links": HeadLinks()}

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
        self.gate = Gate(sizes.embedding)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Gated:
        features, present = inputs["regions"]
        # Embeddings have a length of about 1, and so should what is added to them.
        real = self.read(normalized(features[present])) * embeddings.shape[-1] ** -0.5
        regions = real.new_zeros(*present.shape, real.shape[-1]).index_put((present,), real)
        linked = (inputs["links"].states & present[:, None]).to(real.dtype)  # (B, N, M)
        counts = linked.sum(dim=-1, keepdim=True)
        seen = linked @ regions / counts.clamp(min=1)
        gates = self.gate(embeddings, seen, counts[..., 0] > 0)
        return Gated(embeddings + gates.states * seen, gates)
