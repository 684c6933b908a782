"""A split's source words, references, picture names and original line numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fairseq_mmt.corpus.databin import FOLDER, DataBin, offsets
from fairseq_mmt.corpus.manifest import (
    SplitEntry,
)
from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.support.errors import InputError


@dataclass(frozen=True)
class Split:
    """A split as read from the user's files, before it is written."""

    name: str
    sentences: list[Sentence]
    targets: list[tuple[str, ...]] | None
    # Each sentence's line in the user's files, from 1, and how many lines those files have.
    lines: Sequence[int]
    line_count: int
    # In a contrastive set, each sentence's wrong translation.
    contrasts: list[tuple[str, ...]] | None = None

    def keeping(self, positions: Sequence[int]) -> "Split":
        return replace(
            self,
            sentences=[self.sentences[at] for at in positions],
            targets=None if self.targets is None else [self.targets[at] for at in positions],
            lines=[self.lines[at] for at in positions],
            contrasts=self.contrasts and [self.contrasts[at] for at in positions],
        )


def write_split(databin: DataBin, split: Split, spelling_ids: Mapping[str, int]) -> None:
    folder = f"{FOLDER}/{split.name}"
    sentences = split.sentences

    def write_lines(name: str, lines: Sequence[object]) -> None:
        databin.write_text(f"{folder}/{name}", "".join(f"{line}\n" for line in lines))

    write_lines("source.txt", [" ".join(sentence.words) for sentence in sentences])
    write_lines("images.txt", [sentence.image or "" for sentence in sentences])
    write_lines("lines.txt", split.lines)
    if split.targets is not None:
        write_lines("reference.txt", [" ".join(words) for words in split.targets])
    if split.contrasts:
        write_lines("contrast.txt", [" ".join(words) for words in split.contrasts])
    words = [spelling_ids[word] for sentence in sentences for word in sentence.words]
    databin.write_array(f"{folder}/words.npy", np.array(words, np.int32))
    databin.write_array(f"{folder}/word_offsets.npy", offsets([len(s.words) for s in sentences]))
    databin.manifest.splits[split.name] = SplitEntry(
        sentences=len(sentences),
        original_lines=split.line_count,
        has_target=split.targets is not None,
        has_contrasts=bool(split.contrasts),
    )


class StoredSplit:
    """Reads what ``write_split`` wrote. Each file is opened on first use."""

    def __init__(self, databin: DataBin, split: str) -> None:
        self._databin = databin
        self._entry = databin.split_entry(split)
        self._folder = f"{FOLDER}/{split}"
        self.split = split

    def __len__(self) -> int:
        return self._entry.sentences

    @property
    def original_line_count(self) -> int:
        return self._entry.original_lines

    @property
    def has_target(self) -> bool:
        return self._entry.has_target

    def fingerprint_of(self, *names: str) -> list[str]:
        return self._databin.fingerprints([f"{self._folder}/{name}" for name in names])

    @cached_property
    def sources(self) -> list[str]:
        return self._read("source.txt")

    @cached_property
    def references(self) -> list[str]:
        if not self.has_target:
            raise InputError(
                f"{self.split} of {self._databin.path} has no {self._databin.target_lang} side, "
                "so nothing can be scored on it. Choose another split."
            )
        return self._read("reference.txt")

    @cached_property
    def contrasts(self) -> list[str]:
        if not self._entry.has_contrasts:
            raise InputError(
                f"{self.split} of {self._databin.path} holds no contrastive pairs. "
                "Run fairseq-mmt prepare with --commute, and use the split commute."
            )
        return self._read("contrast.txt")

    @cached_property
    def images(self) -> list[str]:
        """Each sentence's picture, or the empty string."""
        return self._read("images.txt")

    @cached_property
    def lines(self) -> list[int]:
        return [int(line) for line in self._read("lines.txt")]

    @cached_property
    def words(self) -> np.ndarray:
        """Every word of the split in one row, as positions in ``DataBin.spellings``."""
        return self._databin.read_array(f"{self._folder}/words.npy")

    @cached_property
    def word_offsets(self) -> np.ndarray:
        return self._databin.read_array(f"{self._folder}/word_offsets.npy")

    def words_of(self, index: int) -> np.ndarray:
        return self.words[self.word_offsets[index] : self.word_offsets[index + 1]]

    @cached_property
    def _pieces(self) -> np.ndarray:
        return self._databin.read_array(f"{self._folder}/pieces.npy")

    def pieces_of(self, index: int) -> np.ndarray | None:
        """How many subwords each word has, or None where the model reads whole words."""
        if not self._databin.manifest.subwords:
            return None
        return self._pieces[self.word_offsets[index] : self.word_offsets[index + 1]]

    def path_of(self, name: str) -> Path:
        return self._databin.checked(f"{self._folder}/{name}")

    def _read(self, name: str) -> list[str]:
        return self.path_of(name).read_bytes().decode().split("\n")[:-1]
