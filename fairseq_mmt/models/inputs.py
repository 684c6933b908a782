"""The inputs that a way of using the picture can declare. Each reaches it as a ``Memory``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from fairseq.data import Dictionary
from torch.nn.functional import normalize

from fairseq_mmt.databin.stored.examples import HIDDEN, Encoding, Example, link_table, region_width
from fairseq_mmt.databin.stored.features import NO_ROW
from fairseq_mmt.databin.stored.input_arrays import CCA, USUAL_LABELS, VECTORS, SplitTables, Tables
from fairseq_mmt.databin.stored.vectors import unit_length

Batch = dict[str, Any]  # fairseq's, with "net_input", "target" and so on
# From a batch's examples and its padded sentence length to (B, K, size) values and a (B, K) mask.
Collate = Callable[[list[Example], int], tuple[np.ndarray, np.ndarray]]
# A batch's values and mask of each input, by its key.
Gathered = dict[str, tuple[torch.Tensor, ...]]
# Changes the tokens of a sentence. It gets a random generator only in training.
Rewrite = Callable[[Encoding, np.random.Generator | None], Encoding]
TRUE_WORDS = "true_words"


class Input(ABC):
    # What of a sentence's own picture this reads: "pixels", "labels", "terms" or nothing.
    reads: ClassVar[str | None] = None
    needs_links: ClassVar[bool] = False

    @property
    def sees_links(self) -> bool:
        """Whether the input depends on a sentence's own boxes or links."""
        return self.needs_links or "regions" in self.needs

    @property
    def key(self) -> str:
        """Its name in a batch, which the models of an ensemble share."""
        return repr(self)

    @property
    @abstractmethod
    def needs(self) -> tuple[str, ...]:
        """The tables that it is made from. The first gives it its size."""

    @abstractmethod
    def open(self, tables: Tables) -> Collate: ...

    def rewriter(
        self, tables: SplitTables, text: Sequence, words: Sequence[Dictionary]
    ) -> Rewrite | None:
        """A ``Rewrite`` if the input goes among the tokens. ``text`` is the stored source side."""
        return None


def gather(collates: Mapping[str, Collate], examples: list[Example], width: int) -> Gathered:
    return {
        key: tuple(map(torch.from_numpy, collate(examples, width)))
        for key, collate in collates.items()
    }


def _by_word(table: np.ndarray, rows: np.ndarray | None = None) -> Collate:
    """Looks each word up by its spelling, directly or through ``rows``."""

    def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
        words = np.full((len(examples), width), HIDDEN)
        for number, example in enumerate(examples):
            words[number, : len(example.words)] = example.words
        values = table[words if rows is None else rows[words]]
        values[words == HIDDEN] = 0
        return values, words != HIDDEN if rows is None else values.any(axis=-1)

    return collate


@dataclass(frozen=True)
class WordVectors(Input):
    """Each word's pretrained vector, also where the dictionary says ``<unk>``."""

    needs = (VECTORS,)

    def open(self, tables: Tables) -> Collate:
        return _by_word(tables.word_vectors())


@dataclass(frozen=True)
class _Categories(Input):
    through_cca: bool = False

    @property
    def needs(self) -> tuple[str, ...]:
        return (VECTORS, f"{CCA}category") if self.through_cca else (VECTORS,)

    def label_table(self, tables: Tables) -> np.ndarray:
        table = tables.label_vectors()
        if not self.through_cca:
            return table
        cca = tables.cca("category")
        projected = unit_length((unit_length(table) - cca.mean) @ cca.matrix)
        return projected * table.any(axis=1, keepdims=True)


@dataclass(frozen=True)
class LinkedCategories(_Categories):
    """For a linked head, the mean vector of its regions' labels."""

    reads = "labels"
    needs_links = True

    def open(self, tables: Tables) -> Collate:
        table = self.label_table(tables)
        has_vector = np.asarray(table.any(axis=1))

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            values = np.zeros((len(examples), width, table.shape[1]), np.float32)
            counts = np.zeros((len(examples), width), np.float32)
            for number, example in enumerate(examples):
                heads = example.links[has_vector[example.links["label"]]]
                for token, label in heads[["token", "label"]].tolist():
                    values[number, token] += table[label]
                    counts[number, token] += 1
            values[counts > 1] /= counts[counts > 1, None]
            return values, counts > 0

        return collate


@dataclass(frozen=True)
class UsualCategories(_Categories):
    """For a word that is usually a linked head in train, the vector of its commonest label."""

    @property
    def needs(self) -> tuple[str, ...]:
        return (*super().needs, USUAL_LABELS)

    def open(self, tables: Tables) -> Collate:
        return _by_word(self.label_table(tables).astype(np.float32), tables.usual_labels())


@dataclass(frozen=True)
class _Features(Input):
    reads = "pixels"

    def open(self, tables: Tables) -> Collate:
        table, all_rows = tables.features(self.needs[0])

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            rows = self.rows(all_rows, examples)
            values = table[rows]  # (B, rows of a sentence, positions, size)
            values[rows == NO_ROW] = 0
            mask = np.repeat(rows != NO_ROW, table.shape[1], axis=1)
            return values.reshape(len(examples), -1, table.shape[2]), mask

        return collate

    def rows(self, all_rows: np.ndarray, examples: list[Example]) -> np.ndarray:
        pictures = np.array([[example.picture] for example in examples])
        return np.where(pictures == NO_ROW, NO_ROW, all_rows[pictures])


class GridFeatures(_Features):
    """The 196 cells of the picture's grid."""

    needs = ("grid",)


class PatchFeatures(_Features):
    """A vision Transformer's last state of each patch, and of its class token."""

    needs = ("patches",)


class PooledFeatures(_Features):
    """One vector for the whole picture."""

    needs = ("pooled",)


class RegionFeatures(_Features):
    """The pool5 vector of each of the sentence's regions."""

    needs = ("regions",)

    def rows(self, all_rows: np.ndarray, examples: list[Example]) -> np.ndarray:
        rows = np.full((len(examples), region_width(examples)), NO_ROW)
        for number, example in enumerate(examples):
            rows[number, : example.region_count] = all_rows[example.regions]
        return rows


@dataclass(frozen=True)
class HeadLinks(Input):
    """For each word, which of the M regions of ``RegionFeatures`` it is the head of."""

    needs = ("regions",)
    needs_links = True

    def open(self, tables: Tables) -> Collate:
        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            linked = link_table(examples, width, "head")
            return linked, np.asarray(linked.any(axis=-1))

        return collate


@dataclass(frozen=True)
class LinkedCca(Input):
    """For a linked head, the mean CCA projection of its regions' pool5 vectors, at length 1."""

    needs = (VECTORS, "regions", f"{CCA}pool5")
    reads = "pixels"
    needs_links = True

    def open(self, tables: Tables) -> Collate:
        regions = RegionFeatures().open(tables)
        mean, matrix = map(torch.from_numpy, tables.cca("pool5"))

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            features, present = regions(examples, width)
            linked = link_table(examples, width, "head") & present[:, None]
            # In torch, because NumPy's own threads would compete with those of training.
            real = normalize(torch.from_numpy(features[present]).float(), dim=-1)
            projected = real.new_zeros(*present.shape, matrix.shape[1])
            projected[torch.from_numpy(present)] = (real - mean) @ matrix
            values = normalize(torch.from_numpy(linked).float() @ projected, dim=-1)
            return values.numpy(), np.asarray(linked.any(axis=-1))

        return collate
