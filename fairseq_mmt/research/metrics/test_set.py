"""The references that outputs are scored against, and where they stand in the original files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.common.files import fingerprint, plain_or_gzipped, read_lines
from fairseq_mmt.common.sentence import MAX_WORDS
from fairseq_mmt.databin.stored.choice_items import ChoiceItem
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import StoredSplit

_MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # not one for pytest to collect

    name: str
    lang: str
    references: list[list[str]]
    lines: Sequence[int]  # in the original files, from 1
    original_count: int  # 0 where it is unknown
    sources: list[str] | None = None
    images: list[str] | None = None
    incorrect: list[str] | None = None  # in a contrastive set, the other sense's translations
    items: list[ChoiceItem] | None = None  # of the choice score. Their answers are the references

    @classmethod
    def of_split(cls, databin: DataBin, split: str) -> "TestSet":
        text = StoredSplit(databin, split)
        name, count = f"{split} of {databin.path}", text.original_line_count
        lines = [item.answer.lower() for item in text.items] if text.items else text.references
        lang, references = databin.target_lang, [normalize("NFC", line) for line in lines]
        test_set = cls(name, lang, [references], text.lines, count, text.sources, text.images)
        with suppress(InputError):
            return replace(test_set, incorrect=text.contrasts)
        return replace(test_set, items=text.items)

    @classmethod
    def of_pairs(cls, folder: Path, lang: str | None) -> "TestSet":
        """A folder in CoMMuTE's layout. Its one target language need not be named."""
        langs = {path.name.split(".")[1] for path in folder.glob("correct.*")}
        if not lang and len(langs) != 1:
            raise InputError(
                f"{folder} must hold correct.LANG and incorrect.LANG, as CoMMuTE's en-de does. "
                "If it has several languages, pass --lang."
            )
        lang = lang or langs.pop()
        paths = [plain_or_gzipped(folder / f"{name}.{lang}") for name in ("correct", "incorrect")]
        both = cls.of_files(paths, lang)
        return replace(both, references=both.references[:1], incorrect=both.references[1])

    @classmethod
    def of_files(cls, paths: Sequence[Path], lang: str, lines: Path | None = None) -> "TestSet":
        references = [read_sentences(path) for path in paths]
        count = len(references[0])
        for path, text in zip(paths, references, strict=True):
            check_line_counts(path, len(text), paths[0], count)
        if lines is None:
            return cls(str(paths[0]), lang, references, range(1, count + 1), count)
        numbers = read_line_numbers(lines)
        check_line_counts(lines, len(numbers), paths[0], count)
        return cls(str(paths[0]), lang, references, numbers, 0)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def signature(self) -> str:
        return f"sentences:{len(self)}|refs:{fingerprint(self.references)[:8]}"

    def positions(self, subset: Path | None) -> list[int]:
        """The indices of the sentences whose original line numbers ``subset`` lists, or of all."""
        if subset is None:
            return list(range(len(self)))
        wanted = set(read_line_numbers(subset))
        if self.original_count and max(wanted) > self.original_count:
            raise InputError(
                f"{subset} names line {max(wanted):,}, but {self.name} has "
                f"{self.original_count:,}. It is a subset of another test set."
            )
        if not (places := [at for at, line in enumerate(self.lines) if line in wanted]):
            raise InputError(f"{self.name} keeps none of the lines that {subset} names.")
        return places

    def keeping(self, positions: Sequence[int]) -> "TestSet":
        def selected(values: Sequence) -> list:
            return [values[at] for at in positions]

        return replace(
            self,
            references=[selected(text) for text in self.references],
            lines=selected(self.lines),
            sources=self.sources and selected(self.sources),
            images=self.images and selected(self.images),
            incorrect=self.incorrect and selected(self.incorrect),
            items=self.items and selected(self.items),
        )


def read_sentences(path: Path) -> list[str]:
    if not (lines := read_lines(path)):
        raise InputError(f"{path} is empty. It needs one sentence a line.")
    check_lengths(lines, path)
    return [" ".join(line.split()) for line in lines]


def check_lengths(sentences: Sequence[str], name: object) -> None:
    for number, sentence in enumerate(sentences, 1):
        if len(sentence) > _MAX_CHARACTERS or len(sentence.split()) > MAX_WORDS:
            raise InputError(
                f"{name}, line {number}: a sentence has at most {MAX_WORDS:,} words and "
                f"{_MAX_CHARACTERS:,} characters. Put each on a line of its own."
            )


def read_line_numbers(path: Path) -> list[int]:
    lines = [line.strip() for line in read_lines(path)]
    for number, line in enumerate(lines or [""], 1):
        if not re.fullmatch(r"[1-9][0-9]{0,8}", line):
            raise InputError(f"{path}, line {number}: each line must be a line number, from 1.")
    return [int(line) for line in lines]
