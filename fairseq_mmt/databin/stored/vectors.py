"""Pretrained vectors of a data-bin's words and labels. A word's has length 1 or, if unknown, 0."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.sentence import label_parts
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.manifest import VectorsEntry


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def words_of_label(label: str) -> list[str]:
    return [word for part in label_parts(label) for word in part.replace("_", " ").split()]


def label_vector(label: str, vectors: Mapping[str, np.ndarray], size: int) -> np.ndarray:
    """The mean over a label's categories, each the normalised sum of its words."""
    zero = np.zeros(size, np.float32)
    parts = [
        unit_length(sum((vectors.get(word, zero) for word in words_of_label(part)), zero))
        for part in label_parts(label)
    ]
    return np.mean(parts, axis=0) if parts else zero


def write_vectors(
    databin: DataBin,
    words: Sequence[str],
    table: np.ndarray,
    location: str,
    identity: str,
    origin: Origin,
) -> None:
    """``words`` are the data-bin's spellings in order, then the other words of its labels."""
    table = table.astype(np.float16)
    stem = f"{FOLDER}/vectors/{fingerprint(list(words), table.tobytes())}"
    files = [f"{stem}.npy", f"{stem}.label_words.json"]
    databin.write_array(files[0], table)
    databin.write_list(files[1], list(words[len(databin.spellings) :]))
    with databin.updating() as manifest:
        manifest.vectors = VectorsEntry(
            files=files, origin=origin, location=location, size=table.shape[1], fingerprint=identity
        )


def vectors_entry(databin: DataBin, needed_by: str) -> VectorsEntry:
    entry = databin.manifest.vectors
    if entry is None:
        raise InputError(
            f"{needed_by} needs word vectors, and {databin.path} has none. "
            f"Add them with: {databin.command('vectors', 'cc.en.300.bin')}"
        )
    return entry


class Vectors:
    def __init__(self, databin: DataBin, needed_by: str) -> None:
        self._databin = databin
        self.entry = vectors_entry(databin, needed_by)
        self.table = databin.read_array(self.entry.files[0])  # a row per spelling, then more
        self._label_words = databin.read_list(self.entry.files[1])
        self._spellings = len(self.table) - len(self._label_words)  # add-split appends to them

    def of_words(self, words: np.ndarray) -> np.ndarray:
        """The whole table, after checking that it has rows for these spellings."""
        if words.max(initial=-1) >= self._spellings:
            raise self._outdated("words")
        return self.table

    def _outdated(self, what: str) -> InputError:
        return InputError(
            f"the word vectors of {self._databin.path} are older than its {what}. Add them "
            f"again with: {self._databin.command('vectors', shlex.quote(self.entry.location))}"
        )

    def of_labels(self, labels: Sequence[str]) -> np.ndarray:
        """A row per label, and a last row of zeros for ``NO_LABEL``."""
        words = self._databin.spellings[: self._spellings] + self._label_words
        needed = {word for label in labels for word in words_of_label(label)}
        vectors = {
            word: self.table[row].astype(np.float32)
            for row, word in enumerate(words)
            if word in needed
        }
        if len(vectors) < len(needed):
            raise self._outdated("labels")
        size = self.table.shape[1]
        return np.stack([label_vector(label, vectors, size) for label in [*labels, ""]])
