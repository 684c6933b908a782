"""Turns the picture's vector into a few embeddings, which the encoder reads before the words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor, nn

from fairseq_mmt import extend


@dataclass
class VisualPrefixConfig(extend.MethodConfig):
    prefix_length: int = field(default=4, metadata={"help": "positions that the picture fills"})


@extend.register_method("visual_prefix")
class VisualPrefix(extend.Method):
    config = VisualPrefixConfig

    @classmethod
    def inputs(cls, cfg: VisualPrefixConfig) -> dict[str, extend.Input]:
        return {"picture": extend.PooledFeatures()}

    def __init__(self, cfg: VisualPrefixConfig, sizes: extend.Sizes) -> None:
        super().__init__(cfg, sizes)
        self.length = cfg.prefix_length
        self.project = nn.Linear(sizes.inputs["picture"], self.length * sizes.embedding)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, extend.Memory]) -> extend.Prefixed:
        features, present = inputs["picture"]  # (B, 1, F) and (B, 1)
        sentences, _, size = embeddings.shape
        projected = self.project(extend.normalized(features).type_as(embeddings))
        # Embeddings have a length of about 1, and so should their neighbours.
        prefix = projected.view(sentences, self.length, size) * size**-0.5
        return extend.Prefixed(extend.Memory(prefix, present.expand(-1, self.length)), embeddings)
