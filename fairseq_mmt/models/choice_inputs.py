"""What WordChoice reads besides the picture: its open words, and in training their labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.records import Record
from fairseq_mmt.databin.stored.choice_lexicon import ABSENT
from fairseq_mmt.databin.stored.choices import read_choices
from fairseq_mmt.databin.stored.examples import HIDDEN, Example
from fairseq_mmt.databin.stored.input_arrays import CHOICES, SPELLINGS, SplitTables, Tables
from fairseq_mmt.models.inputs import Collate, Input

_NOT_OPEN = -1


class ChoiceTable(Record):
    """The open words and their translations. In the config, so a checkpoint needs no other file."""

    spellings: list[list[str]]  # of each open word
    counts: list[dict[str, int]]  # each word's translations, with the photographs that have each
    pieces: dict[str, list[int]]  # of each translation, in the target dictionary

    @classmethod
    def of(cls, tables: SplitTables) -> "ChoiceTable":
        databin, codec = tables.databin, tables.databin.codec
        words = read_choices(databin, tables.needed_by).lexicon.words
        target = Dictionary.load(str(databin.checked(f"dict.{databin.target_lang}.txt")))
        names = sorted({translation.word for word in words for translation in word.translations})
        written = (name if codec.cased else " ".join(codec.target.words(name)) for name in names)
        pieces = ([*map(target.index, codec.target_pieces(text))] for text in written)
        return cls(
            spellings=[word.spellings for word in words],
            counts=[{t.word: t.photographs for t in word.translations} for word in words],
            pieces=dict(zip(names, pieces, strict=True)),
        )

    def tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each word and translation: (2,) numbers of it and its ending, a count, and pieces."""
        shape = len(self.counts), max(map(len, self.counts))
        parts, counts = torch.zeros(*shape, 2, dtype=torch.int64), torch.zeros(shape)
        pieces = torch.zeros(*shape, max(map(len, self.pieces.values())), dtype=torch.int64)
        numbers: dict[str, int] = {}
        for word, translations in enumerate(self.counts):
            for at, (name, count) in enumerate(translations.items()):
                ids = [numbers.setdefault(part, len(numbers)) for part in (name, f"-{name[-2:]}")]
                parts[word, at], counts[word, at] = torch.tensor(ids), max(count, 1)
                pieces[word, at, : len(self.pieces[name])] = torch.tensor(self.pieces[name])
        return parts, counts, pieces


def _first_pieces(example: Example) -> np.ndarray:
    """Each word's spelling on its first piece, and HIDDEN on the others."""
    return np.where(np.diff(example.words, prepend=HIDDEN) == 0, HIDDEN, example.words)


@dataclass(frozen=True)
class OpenWords(Input):
    """On the first piece of each open word, that word's number in a ``ChoiceTable``."""

    table: str
    needs = (SPELLINGS,)

    @cached_property
    def key(self) -> str:
        return f"OpenWords({fingerprint(self.table)})"

    def open(self, tables: Tables) -> Collate:
        words = ChoiceTable.model_validate_json(self.table).spellings
        by_spelling = {spelling: number for number, forms in enumerate(words) for spelling in forms}
        # HIDDEN picks the last.
        numbers = np.array([by_spelling.get(s, _NOT_OPEN) for s in (*tables.spellings(), "")])

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            values = np.full((len(examples), width), _NOT_OPEN)
            for row, example in zip(values, examples, strict=True):
                row[: len(example.words)] = numbers[_first_pieces(example)]
            return values[..., None], values != _NOT_OPEN

        return collate


@dataclass(frozen=True)
class ChoiceLabels(Input):
    """On the same pieces, the translation that the target has, and the one that describers used."""

    needs = (CHOICES,)

    def open(self, tables: Tables) -> Collate:
        assert isinstance(tables, SplitTables)  # only a data-bin is trained on
        text = tables.links().text
        table = read_choices(tables.databin, tables.needed_by).table(text)

        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            values = np.full((len(examples), width, 2), ABSENT)
            for row, example in zip(values, examples, strict=True):
                stored, start = text.words_of(example.sentence), text.word_offsets[example.sentence]
                labels, shown = table[start : start + len(stored)], _first_pieces(example)
                for spelling in set(stored[(labels != ABSENT).any(axis=1)].tolist()):
                    tokens, rows = np.flatnonzero(shown == spelling), labels[stored == spelling]
                    if len(tokens) == len(rows):  # or else one of them is hidden
                        row[tokens] = rows
            return values, values[..., 0] != ABSENT

        return collate
