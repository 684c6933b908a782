"""Adds to each linked head word a projection of its regions' features."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from fairseq_mmt import extend


@extend.register_method("add_region")
class AddRegion(extend.Method):
    @classmethod
    def inputs(cls, cfg: Any) -> dict[str, Any]:
        return {"regions": extend.RegionFeatures(), "links": extend.HeadLinks()}

    def __init__(self, cfg: Any, sizes: extend.Sizes) -> None:
        super().__init__(cfg, sizes)
        self.project = nn.Linear(sizes.inputs["regions"], sizes.embedding, bias=False)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, extend.Memory]) -> Tensor:
        features = extend.normalized(inputs["regions"].states).type_as(embeddings)  # (B, M, F)
        linked = inputs["links"].states.type_as(embeddings)  # (B, N, M)
        return embeddings + linked @ self.project(features)
