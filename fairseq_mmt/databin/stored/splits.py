"""A split's source words, references, picture names and original line numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.choice_items import ChoiceItem, item_lines
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin, offsets
from fairseq_mmt.databin.stored.manifest import SplitEntry

_TOO_MANY_UNKNOWN = 0.25
# fairseq-train stops at a split whose name starts like this, unless it is told what to do with it.
FURTHER_VALID = r"valid*[0-9]"


def warn_if_mostly_unknown(split: str, share: float) -> None:
    if share > _TOO_MANY_UNKNOWN:
        warn(
            f"{share:.0%} of the source of {split} is not in the dictionary, so its translations "
            "will be poor. Check its language. To make text as the training data was made, use "
            "fairseq-mmt add-split, or prepare with --like"
        )


class RawText(NamedTuple):
    """The lines as people wrote them, before lower-casing and tokenising."""

    source: list[str]
    reference: list[str] | None = None
    contrast: list[str] | None = None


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
    raw: RawText | None = None
    items: list[ChoiceItem] | None = None  # of the choice score, one for each sentence

    def keeping(self, positions: Sequence[int]) -> "Split":
        raw = [lines and [lines[at] for at in positions] for lines in self.raw or ()]
        return replace(
            self,
            raw=RawText._make(raw) if raw else None,
            sentences=[self.sentences[at] for at in positions],
            targets=None if self.targets is None else [self.targets[at] for at in positions],
            lines=[self.lines[at] for at in positions],
            contrasts=self.contrasts and [self.contrasts[at] for at in positions],
            items=self.items and [self.items[at] for at in positions],
        )


def write_split(
    databin: DataBin, split: Split, spelling_ids: Mapping[str, int], keeps_raw: bool
) -> None:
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
    if split.items:
        write_lines("items.jsonl", item_lines(split.items))
    for name, lines in split.raw._asdict().items() if split.raw and keeps_raw else ():
        if lines:
            write_lines(f"raw_{name}.txt", lines)
    words = [spelling_ids[word] for sentence in sentences for word in sentence.words]
    databin.write_array(f"{folder}/words.npy", np.array(words, np.int32))
    databin.write_array(f"{folder}/word_offsets.npy", offsets([len(s.words) for s in sentences]))
    databin.manifest.splits[split.name] = SplitEntry(
        sentences=len(sentences),
        original_lines=split.line_count,
        has_target=split.targets is not None,
        has_contrasts=bool(split.contrasts),
        added_from="",
    )


class StoredSplit:
    """Reads what ``write_split`` wrote. Each file is opened on first use."""

    def __init__(self, databin: DataBin, split: str) -> None:
        self._databin = databin
        self._entry = databin.split_entry(split)
        self._folder = f"{FOLDER}/{split}"
        self.split = split
        self.original_line_count = self._entry.original_lines
        self.has_target = self._entry.has_target

    def __len__(self) -> int:
        return self._entry.sentences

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
            command = self._databin.command("add-split", "--commute DIR")
            raise InputError(
                f"{self.split} of {self._databin.path} holds no contrastive pairs. "
                f"Use the split commute, which this makes: {command}"
            )
        return self._read("contrast.txt")

    @cached_property
    def written_contrasts(self) -> list[str]:
        """The wrong translations in the form that ``TextCodec.target_pieces`` takes."""
        contrasts = self.contrasts
        return self._read("raw_contrast.txt") if self._databin.manifest.cased else contrasts

    @cached_property
    def items(self) -> list[ChoiceItem] | None:
        lines = self._read_if_listed("items.jsonl")
        return None if lines is None else [*map(ChoiceItem.model_validate_json, lines)]

    def whole_pairs(self) -> list[bool]:
        """For each line of a contrastive set, whether its partner was kept too."""
        stored, count = set(self.lines), self.original_line_count
        partners = (line + 1 if line % 2 else line - 1 for line in self.lines)
        return [partner in stored or partner > count for partner in partners]

    def raw(self, side: str) -> list[str] | None:
        """The lines of one field of ``RawText``, or None if the data-bin has not kept them."""
        return self._read_if_listed(f"raw_{side}.txt")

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

    def _read(self, name: str) -> list[str]:
        path = self._databin.checked(f"{self._folder}/{name}")
        return path.read_bytes().decode().split("\n")[:-1]

    def _read_if_listed(self, name: str) -> list[str] | None:
        is_listed = f"{self._folder}/{name}" in self._databin.manifest.files
        return self._read(name) if is_listed else None
