"""Teaches the encoder's state of each linked head word to predict its regions' features."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import nn

from fairseq_mmt import extend


@dataclass
class PredictRegionsConfig(extend.MethodConfig):
    prediction_weight: float = field(default=1.0, metadata={"help": "of the method's loss"})


@extend.register_method("predict_regions")
class PredictRegions(extend.Method):
    config = PredictRegionsConfig

    @classmethod
    def training_inputs(cls, cfg: PredictRegionsConfig) -> dict[str, extend.Input]:
        return {"regions": extend.RegionFeatures(), "links": extend.HeadLinks()}

    def __init__(self, cfg: PredictRegionsConfig, sizes: extend.Sizes) -> None:
        super().__init__(cfg, sizes)
        self.weight = cfg.prediction_weight
        self.predict = nn.Linear(sizes.word_state, sizes.inputs["regions"])

    def ground(self, words: extend.Memory, inputs: Mapping[str, extend.Memory]) -> extend.Grounded:
        if not self.training:
            return extend.Grounded(words)
        features, present = inputs["regions"]  # (B, M, F) and (B, M)
        linked = inputs["links"].states & present[:, None]  # (B, N, M)
        wanted = linked.float() @ extend.normalized(features)  # (B, N, F)
        heads = linked.any(dim=-1)
        cosines = nn.functional.cosine_similarity(self.predict(words.states[heads]), wanted[heads])
        return extend.Grounded(words, loss=self.weight * (1 - cosines).sum())
