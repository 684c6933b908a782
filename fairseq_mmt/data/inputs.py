"""The inputs that a way of using the picture can declare. Each reaches it as a ``Memory``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from fairseq_mmt._files import fingerprint
from fairseq_mmt.corpus.cca import CcaKind, cca_entry, read_cca
from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.features import NO_ROW, FeatureKind, features_entry, read_features
from fairseq_mmt.corpus.links import LinkSet
from fairseq_mmt.corpus.vectors import Vectors, unit_length, vectors_entry
from fairseq_mmt.data.examples import Example, link_table, region_width

# From a batch's examples and its padded sentence length to (B, K, size) values and a (B, K) mask.
Collate = Callable[[list[Example], int], tuple[np.ndarray, np.ndarray]]


class Source(NamedTuple):
    """Where an input comes from, and which model asks for it, for error messages."""

    databin: DataBin
    link_set: str
    needed_by: str


class Input(ABC):
    # What of a sentence's own picture this reads: "pixels", "labels" or nothing.
    reads: ClassVar[str | None] = None
    needs_links: ClassVar[bool] = False

    @property
    def key(self) -> str:
        """Its name in a batch, which the models of an ensemble share."""
        return repr(self)

    @abstractmethod
    def size(self, source: Source) -> int: ...

    @abstractmethod
    def made_with(self, source: Source) -> dict[str, str]:
        """What a checkpoint must find unchanged, by the name that an error gives it."""

    @abstractmethod
    def open(self, source: Source, split: str) -> Collate: ...


class _WordAligned(Input):
    """One vector for each word."""

    def size(self, source: Source) -> int:
        return vectors_entry(source.databin, source.needed_by)["size"]

    def made_with(self, source: Source) -> dict[str, str]:
        return {"word vectors": vectors_entry(source.databin, source.needed_by)["fingerprint"]}


def _by_word(table: np.ndarray, rows: np.ndarray | None = None) -> Collate:
    """Looks each word up by its spelling, directly or through ``rows``."""

    def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
        values = np.zeros((len(examples), width, table.shape[1]), table.dtype)
        for number, example in enumerate(examples):
            found = example.words if rows is None else rows[example.words]
            values[number, : len(found)] = table[found]
        return values, values.any(axis=-1)

    return collate


@dataclass(frozen=True)
class WordVectors(_WordAligned):
    """Each word's pretrained vector, also where the dictionary says ``<unk>``."""

    def open(self, source: Source, split: str) -> Collate:
        return _by_word(Vectors(source.databin, source.needed_by).table)


@dataclass(frozen=True)
class _Categories(_WordAligned):
    through_cca: bool = False

    def made_with(self, source: Source) -> dict[str, str]:
        cca = _cca_identity(source, "category") if self.through_cca else {}
        return super().made_with(source) | cca

    def label_table(self, source: Source) -> np.ndarray:
        labels = LinkSet(source.databin, source.link_set).labels
        table = Vectors(source.databin, source.needed_by).of_labels(labels)
        if not self.through_cca:
            return table
        cca = read_cca(source.databin, CcaKind("category", source.link_set), source.needed_by)
        projected = unit_length((unit_length(table) - cca.mean) @ cca.matrix)
        return projected * table.any(axis=1, keepdims=True)


@dataclass(frozen=True)
class LinkedCategories(_Categories):
    """For a linked head, the mean vector of its regions' labels."""

    reads = "labels"
    needs_links = True

    def open(self, source: Source, split: str) -> Collate:
        table = self.label_table(source)
        has_vector = table.any(axis=1)

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            values = np.zeros((len(examples), width, table.shape[1]), np.float32)
            counts = np.zeros((len(examples), width, 1), np.float32)
            for number, example in enumerate(examples):
                heads = example.links[has_vector[example.links["label"]]]
                for token, label in heads[["token", "label"]].tolist():
                    values[number, token] += table[label]
                    counts[number, token] += 1
            return values / counts.clip(min=1), counts[..., 0] > 0

        return collate


@dataclass(frozen=True)
class UsualCategories(_Categories):
    """For a word that is usually a linked head in train, the vector of its commonest label."""

    def made_with(self, source: Source) -> dict[str, str]:
        usual = LinkSet(source.databin, source.link_set).entry["usual_labels"]
        return super().made_with(source) | {"categories of the training words": usual}

    def open(self, source: Source, split: str) -> Collate:
        usual = LinkSet(source.databin, source.link_set).usual_labels
        return _by_word(self.label_table(source).astype(np.float32), usual)


class _Features(Input):
    reads = "pixels"
    kind: ClassVar[str]

    def size(self, source: Source) -> int:
        kind = FeatureKind(self.kind, source.link_set)
        return features_entry(source.databin, kind, source.needed_by)["shape"][-1]

    def made_with(self, source: Source) -> dict[str, str]:
        kind = FeatureKind(self.kind, source.link_set)
        backbone = features_entry(source.databin, kind, source.needed_by)["backbone"]
        return {f"backbone for {self.kind}": f"{backbone['name']} {fingerprint(backbone)}"}

    def open(self, source: Source, split: str) -> Collate:
        kind = FeatureKind(self.kind, source.link_set)
        table, all_rows = read_features(source.databin, kind, split, source.needed_by)

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            rows = self.rows(all_rows, examples)
            values = table[rows]  # (B, rows of a sentence, positions, size)
            values[rows == NO_ROW] = 0
            mask = np.repeat(rows != NO_ROW, table.shape[1], axis=1)
            return values.reshape(len(examples), -1, table.shape[2]), mask

        return collate

    def rows(self, all_rows: np.ndarray, examples: list[Example]) -> np.ndarray:
        return all_rows[[example.picture for example in examples], None]


@dataclass(frozen=True)
class GridFeatures(_Features):
    """The 196 cells of the picture's grid."""

    kind = "grid"


@dataclass(frozen=True)
class PooledFeatures(_Features):
    """One vector for the whole picture."""

    kind = "pooled"


@dataclass(frozen=True)
class RegionFeatures(_Features):
    """The pool5 vector of each of the sentence's regions."""

    kind = "regions"

    def rows(self, all_rows: np.ndarray, examples: list[Example]) -> np.ndarray:
        rows = np.full((len(examples), region_width(examples)), NO_ROW)
        for number, example in enumerate(examples):
            own = all_rows[example.regions]
            rows[number, : len(own)] = own
        return rows


@dataclass(frozen=True)
class LinkedCca(_WordAligned):
    """For a linked head, the mean CCA projection of its regions' pool5 vectors, at length 1."""

    reads = "pixels"
    needs_links = True

    def made_with(self, source: Source) -> dict[str, str]:
        parts = super().made_with(source) | RegionFeatures().made_with(source)
        return parts | _cca_identity(source, "pool5")

    def open(self, source: Source, split: str) -> Collate:
        regions = RegionFeatures().open(source, split)
        cca = read_cca(source.databin, CcaKind("pool5", source.link_set), source.needed_by)
        mean, matrix = torch.from_numpy(cca.mean), torch.from_numpy(cca.matrix)

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            features, present = regions(examples, width)
            linked = link_table(examples, width, "head") & present[:, None]
            # In torch, because NumPy's own threads would compete with those of training.
            real = normalize(torch.from_numpy(features[present]).float(), dim=-1)
            projected = torch.zeros(*present.shape, matrix.shape[1])
            projected[torch.from_numpy(present)] = (real - mean) @ matrix
            values = normalize(torch.from_numpy(linked).float() @ projected, dim=-1)
            return values.numpy(), linked.any(axis=-1)

        return collate


def _cca_identity(source: Source, visual: str) -> dict[str, str]:
    entry = cca_entry(source.databin, CcaKind(visual, source.link_set), source.needed_by)
    return {f"CCA of {visual}": entry["fingerprint"]}
