"""Reads what fairseq-preprocess wrote: dictionaries, token files and its log."""

import re
import struct
from functools import cached_property
from pathlib import Path

import numpy as np
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint
from fairseq_mmt.databin.steps.attaching.word_bounds import subword_kind
from fairseq_mmt.text.subwords import SubwordKind

_INDEX_NAME = re.compile(r"([\w-]+)\.(\w+)-(\w+)\.\2\.idx", re.ASCII)
_LOGGED_TEXT = re.compile(r"(?m)\[(\w+)\] (.+): (\d+) sents, ")


class StockFiles:
    """One language pair of a folder. A language that is None is taken from the files' names."""

    def __init__(self, path: Path, source_lang: str | None, target_lang: str | None) -> None:
        self.path = path
        names = (file.name for file in sorted(path.glob("*.idx")))
        indexes = [*filter(None, map(_INDEX_NAME.fullmatch, names))]
        pairs = sorted({(match[2], match[3]) for match in indexes})
        if not pairs:
            raise InputError(
                f"{path} has no file like train.en-de.en.idx. Make it with fairseq-preprocess, "
                "with -s, -t and no --dataset-impl."
            )
        wanted = [p for p in pairs if source_lang in (None, p[0]) and target_lang in (None, p[1])]
        if len(wanted) != 1:
            raise InputError(
                f"{path} holds {', '.join(map('-'.join, pairs))}. Choose one with -s and -t. Links "
                "are on the source, so for the other direction run fairseq-preprocess again."
            )
        (self.langs,) = wanted
        self.splits = [match[1] for match in indexes if (match[2], match[3]) == self.langs]

    def _stem(self, split: str, lang: str) -> str:
        return f"{split}.{'-'.join(self.langs)}.{lang}"

    def langs_of(self, split: str) -> tuple[str, ...]:
        """The source's language, and the target's if the split has that side."""
        has_target = (self.path / f"{self._stem(split, self.langs[1])}.idx").exists()
        return self.langs if has_target else self.langs[:1]

    def fingerprints(self, split: str) -> dict[str, str]:
        stems = (self._stem(split, lang) for lang in self.langs_of(split))
        names = (f"{stem}.{kind}" for stem in stems for kind in ("bin", "idx"))
        return {name: file_fingerprint(self.path / name) for name in names}

    @cached_property
    def dictionaries(self) -> dict[str, Dictionary]:
        return {lang: _load_dictionary(self.path / f"dict.{lang}.txt") for lang in self.langs}

    @cached_property
    def subwords(self) -> SubwordKind | None:
        """The kind of subwords. BPE on one side is fine, as a whole word is an unmarked piece."""
        kinds = {subword_kind(words.symbols) for words in self.dictionaries.values()}
        if "sentencepiece" in kinds and len(kinds) > 1:
            raise InputError(
                f"only one language of {self.path} is in SentencePiece's pieces. Split both in the "
                "same way, or let fairseq-mmt prepare do so with --sentencepiece."
            )
        return next(filter(None, kinds), None)

    def pieces(self, split: str, lang: str) -> list[list[str]]:
        """Each sentence's pieces, without the end of sentence."""
        stem, words = self.path / self._stem(split, lang), self.dictionaries[lang]
        try:
            stored = MMapIndexedDataset(str(stem))
            sentences = [stored[at].numpy() for at in range(len(stored))]
        except (AssertionError, ValueError, KeyError, struct.error):
            sentences = []
        ids = np.concatenate(sentences) if sentences else np.zeros(0)
        if not sentences or not all(len(row) and row[-1] == words.eos() for row in sentences):
            raise InputError(
                f"{stem}.bin and .idx are empty, damaged or not in the format mmap. Run "
                "fairseq-preprocess again, with no --dataset-impl."
            )
        if ids.min() < 0 or ids.max() >= len(words):
            raise InputError(
                f"{stem}.bin was made with another dictionary than dict.{lang}.txt. Run "
                "fairseq-preprocess again, with --srcdict and --tgtdict."
            )
        return [[words.symbols[number] for number in row[:-1].tolist()] for row in sentences]

    def logged_texts(self, lang: str, count: int) -> list[Path]:
        """The files of that many sentences that fairseq-preprocess says it read, latest first."""
        log = self.path / "preprocess.log"
        logged = _LOGGED_TEXT.findall(log.read_text("utf-8", "replace")) if log.is_file() else []
        return [
            Path(name)
            for logged_lang, name, lines in reversed(logged)
            if (logged_lang, int(lines)) == (lang, count)
        ]


def _load_dictionary(path: Path) -> Dictionary:
    try:
        return Dictionary.load(str(path))
    except Exception as error:  # fairseq raises a bare one for a wrong encoding
        raise InputError(
            f"{path} is missing, or is no dictionary of fairseq's ({str(error)[:100]}). Restore "
            "it, or run fairseq-preprocess again."
        ) from None
