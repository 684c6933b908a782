"""The arrays that inputs are gathered from: a data-bin's, or those made for one translation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from fairseq_mmt.common.errors import warn
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.databin.stored.cca import CcaKind, Projection, cca_entry, read_cca
from fairseq_mmt.databin.stored.choices import choices_files
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import (
    NO_ROW,
    FeatureKind,
    Features,
    features_entry,
    read_features,
)
from fairseq_mmt.databin.stored.links import Links, LinkSet
from fairseq_mmt.databin.stored.manifest import FeaturesEntry
from fairseq_mmt.databin.stored.terms import Terms, read_terms
from fairseq_mmt.databin.stored.vectors import Vectors, vectors_entry
from fairseq_mmt.vision.identity import NetworkIdentity

# An input names what it needs: these, a kind of features, or CCA + the visual side.
VECTORS, USUAL_LABELS, TERMS, CCA = "vectors", "usual_labels", "terms", "cca."
SPELLINGS, CHOICES = "spellings", "choices"
NETWORK_FOR = "backbone for "


def feature_kinds(needs: Iterable[str]) -> list[str]:
    others = (VECTORS, USUAL_LABELS, TERMS, SPELLINGS, CHOICES)
    return [need for need in needs if need not in others and CCA not in need]


def cca_visuals(needs: Iterable[str]) -> list[str]:
    return [need.removeprefix(CCA) for need in needs if need.startswith(CCA)]


@cache  # a model asks for its features several times
def _warn_of_unseen_boxes(split: str) -> None:
    warn(f"{split} has none of its photographs, so its boxes have no features")


class Tables(ABC):
    @abstractmethod
    def spellings(self) -> Sequence[str]:
        """The words that an example's numbers stand for."""

    @abstractmethod
    def word_vectors(self) -> np.ndarray:
        """A row per spelling."""

    @abstractmethod
    def label_vectors(self) -> np.ndarray:
        """A row per label, and a last row of zeros for ``NO_LABEL``."""

    @abstractmethod
    def usual_labels(self) -> np.ndarray:
        """For each spelling, the label that it usually has in train."""

    @abstractmethod
    def cca(self, visual: str) -> Projection: ...

    @abstractmethod
    def features(self, kind: str) -> Features: ...


@dataclass(frozen=True)
class SplitTables(Tables):
    """A split of a data-bin. ``needed_by`` names the model, for error messages."""

    databin: DataBin
    link_set: str
    needed_by: str
    split: str = "train"
    # The set that the model was trained with, where the split has only another.
    trained_links: str | None = None
    # The size of each kind of features, for a split that has no picture to take them from.
    sizes: Mapping[str, int] = field(default_factory=dict)
    term_kind: str | None = None

    def links(self) -> Links:
        return LinkSet(self.databin, self.link_set).split(self.split)

    def spellings(self) -> Sequence[str]:
        return self.databin.spellings

    def terms(self) -> list[Terms]:
        if self.term_kind is None:
            return [{}] * self.databin.split_entry(self.split).sentences
        return read_terms(self.databin, self.split, self.term_kind, self.needed_by)

    def word_vectors(self) -> np.ndarray:
        return Vectors(self.databin, self.needed_by).of_words(self.links().text.words)

    def label_vectors(self) -> np.ndarray:
        labels = LinkSet(self.databin, self.link_set).labels
        return Vectors(self.databin, self.needed_by).of_labels(labels)

    def usual_labels(self) -> np.ndarray:
        return LinkSet(self.databin, self.link_set).usual_labels

    def cca(self, visual: str) -> Projection:
        return read_cca(self.databin, self._cca_kind(visual), self.needed_by)

    def features(self, kind: str) -> Features:
        wanted = FeatureKind(kind, self.link_set)
        if kind in self.sizes and not wanted.can_exist(self.databin, [self.split]):
            entry = self.databin.manifest.features.get(wanted.key)
            if not (entry and self.split in entry.splits):  # as imported ones can be
                links = self.links()
                if kind == "regions" and len(links.regions):
                    _warn_of_unseen_boxes(self.split)
                rows = np.full(len(links.regions if kind == "regions" else links.text), NO_ROW)
                return Features(np.zeros((1, 1, self.sizes[kind]), np.float16), rows)
        return read_features(self.databin, wanted, self.split, self.needed_by)

    def _cca_kind(self, visual: str) -> CcaKind:
        return CcaKind(visual, self.trained_links or self.link_set)

    def features_entry(self, kind: str) -> FeaturesEntry:
        return features_entry(self.databin, FeatureKind(kind, self.link_set), self.needed_by)

    def size(self, need: str) -> int:
        if need == VECTORS:
            return vectors_entry(self.databin, self.needed_by).size
        if need in (SPELLINGS, CHOICES):
            return 0
        if need == TERMS:  # how many pieces need an embedding, with fairseq's four symbols
            words = self.databin.checked(f"dict.{self.databin.target_lang}.txt").read_bytes()
            return 0 if self.databin.manifest.pretrained else words.count(b"\n") + 4
        return self.features_entry(need).shape[-1]

    def made_with(self, need: str) -> dict[str, str]:
        """What a checkpoint must find unchanged, by the name that an error gives it."""
        if need == VECTORS:
            return {"word vectors": vectors_entry(self.databin, self.needed_by).fingerprint}
        if need in (TERMS, SPELLINGS):
            return {}
        if need == CHOICES:
            return {"choices": fingerprint(choices_files(self.databin, self.needed_by))}
        if need == USUAL_LABELS:
            usual = LinkSet(self.databin, self.link_set).entry.usual_labels
            return {"categories of the training words": usual}
        if need.startswith(CCA):
            kind = self._cca_kind(need.removeprefix(CCA))
            entry = cca_entry(self.databin, kind, self.needed_by)
            return {f"CCA of {kind.visual}": entry.fingerprint}
        return {NETWORK_FOR + need: self.network_name(self.features_entry(need).network)}

    @staticmethod
    def network_name(network: NetworkIdentity) -> str:
        return f"{network.name} {fingerprint(network.model_dump())}"
