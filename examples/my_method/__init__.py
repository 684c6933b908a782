"""Adds to each linked head word a projection of its regions' features."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor, nn

from fairseq_mmt import extend


@dataclass
class AddRegionConfig(extend.MethodConfig):
    region_dropout: float = field(default=0.0, metadata={"help": "on a region's features"})


@extend.register_method("add_region")
class AddRegion(extend.Method):
    config = AddRegionConfig

    @classmethod
    def inputs(cls, cfg: AddRegionConfig) -> dict[str, extend.Input]:
        return {"regions": extend.RegionFeatures(), "links": extend.HeadLinks()}

    def __init__(self, cfg: AddRegionConfig, sizes: extend.Sizes) -> None:
        super().__init__(cfg, sizes)
        self.dropout = nn.Dropout(cfg.region_dropout)
        self.project = nn.Linear(sizes.inputs["regions"], sizes.embedding, bias=False)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, extend.Memory]) -> Tensor:
        features = extend.normalized(inputs["regions"].states).type_as(embeddings)  # (B, M, F)
        linked = inputs["links"].states.type_as(embeddings)  # (B, N, M)
        return embeddings + linked @ self.project(self.dropout(features))
