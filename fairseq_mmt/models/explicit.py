"""ExplicitConc, ExplicitProj and ExplicitCCA (section 5), with their two controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from fairseq.dataclass import ChoiceEnum
from torch import Tensor

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.inputs import (
    Input,
    LinkedCategories,
    LinkedCca,
    UsualCategories,
    WordVectors,
)
from fairseq_mmt.models.method import Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.modules.specification import Concatenation, Projection, specifying_vectors

_Controls: Any = ChoiceEnum(["none", "links_off", "category_from_word"])
_Visuals: Any = ChoiceEnum(["pool5", "category"])


@dataclass
class ExplicitConfig(MethodConfig):
    control: _Controls = flag(
        "none",
        "train a control that never sees the picture: links_off gives every word its "
        "own pretrained vector, category_from_word gives a word its usual category in train",
    )


@dataclass
class ExplicitCcaConfig(ExplicitConfig):
    cca_visual: _Visuals = flag("pool5", "the CCA's visual side, as in fairseq-mmt cca --visual")


class _Explicit(Method):
    config = ExplicitConfig
    specification: ClassVar[type[Concatenation] | type[Projection]]

    @classmethod
    def inputs(cls, cfg: ExplicitConfig) -> dict[str, Input]:
        words: dict[str, Input] = {"own": WordVectors()}
        return words if cfg.control == "links_off" else {**words, "linked": cls.linked_input(cfg)}

    @classmethod
    def linked_input(cls, cfg: ExplicitConfig, through_cca: bool = False) -> Input:
        from_word = cfg.control == "category_from_word"
        return UsualCategories(through_cca) if from_word else LinkedCategories(through_cca)

    def __init__(self, cfg: ExplicitConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.specify = self.specification(sizes.embedding, sizes.inputs["own"])
        self.embedding_size = self.specify.size

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Tensor:
        words, linked = inputs["own"], inputs.get("linked")
        vectors = specifying_vectors(words, linked) if linked else words.states
        return self.specify(embeddings, vectors)


@register_method("explicit_conc")
class ExplicitConcatenation(_Explicit):
    specification = Concatenation


@register_method("explicit_proj")
class ExplicitProjection(_Explicit):
    specification = Projection


@register_method("explicit_cca")
class ExplicitCca(_Explicit):
    config = ExplicitCcaConfig
    specification = Concatenation

    @classmethod
    def linked_input(cls, cfg: Any, through_cca: bool = False) -> Input:
        if cfg.cca_visual == "category":
            return super().linked_input(cfg, through_cca=True)
        if cfg.control == "category_from_word":
            raise InputError(
                "--control category_from_word gives a word a category, but no pool5 features. "
                "Add --cca-visual category."
            )
        return LinkedCca()
