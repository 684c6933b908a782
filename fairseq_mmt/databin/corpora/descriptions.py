"""Descriptions of a corpus's pictures, each written from the picture alone, in either language."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import field_validator
from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.common.files import parse_json, read_lines
from fairseq_mmt.common.records import Record
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.sentence_json import parse_sentence
from fairseq_mmt.databin.corpora.entities import Entities
from fairseq_mmt.databin.corpora.multi30k import picture_name, read_image_list, task_folder
from fairseq_mmt.databin.corpora.parallel_text import check_words
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import tokenized


class Description(NamedTuple):
    text: str  # as it was written
    sentence: Sentence  # split on whitespace, with its picture and any links
    place: str  # its file and line

    def tokenized(self, tokenizer: Tokenizer, entities: Entities | None = None) -> Sentence:
        sentence = tokenized(self.sentence, tokenizer, self.place)
        check_words(sentence.words, self.place)
        return entities.annotate(sentence, self.place)[0] if entities else sentence


class _Line(Record):
    lang: str
    text: str

    @field_validator("lang")
    @classmethod
    def _is_code(cls, lang: str) -> str:
        """Refuses a mistyped code, whose line would be skipped as one of another language."""
        if not re.fullmatch(r"[a-z]{2,3}([-_]\w+)*", lang := lang.strip().lower(), re.ASCII):
            raise ValueError('must be a code like "de".')
        return lang


def _language(code: str) -> str:
    """The code without its region: "de" for "de-AT"."""
    return re.split("[-_]", code.lower())[0]


def description_files(path: Path) -> list[Path]:
    """The files to read, of a clone of Multi30K or of one file of JSON Lines."""
    if not path.is_dir():
        return [path]
    task = task_folder(path).resolve().with_name("task2")
    return sorted([*task.glob("image_splits/[!.]*"), *task.glob("raw/[!.]*")])


def read_descriptions(
    path: Path, lang: str, pictures: Collection[str]
) -> dict[str, list[Description]]:
    """The descriptions in ``lang`` of the named ``pictures``, by picture."""
    by_picture = defaultdict[str, list[Description]](list)
    stream = _of_multi30k(description_files(path), lang) if path.is_dir() else _of_file(path, lang)
    for description in tqdm(stream, f"descriptions in {lang}", leave=False, disable=None):
        if (name := description.sentence.image) and name in pictures and description.text:
            by_picture[name].append(description)
    return dict(by_picture)


def _of_multi30k(files: Sequence[Path], lang: str) -> Iterator[Description]:
    """``train_images.txt`` lists the pictures of ``train.1.de`` to ``train.5.de``."""
    by_name = {path.name.removesuffix(".gz"): path for path in reversed(files)}
    for name, listing in sorted(by_name.items()):
        if not name.endswith("_images.txt"):
            continue
        images = read_image_list(listing)
        for number in range(1, 6):
            if path := by_name.get(f"{name.removesuffix('_images.txt')}.{number}.{lang}"):
                lines = read_lines(path)
                check_line_counts(path, len(lines), listing, len(images))
                for at, (line, image) in enumerate(zip(lines, images, strict=True), 1):
                    words = tuple(unescape(line).split())  # a few lines write "&amp;"
                    yield Description(" ".join(words), Sentence(words, image), f"{path}, line {at}")


def _of_file(path: Path, lang: str) -> Iterator[Description]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        record = parse_json(line, place := f"{path}, line {number}")
        try:
            fields = _Line.checked(record, "the description")
            sentence = parse_sentence(record, fields.text.split())
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if sentence.image is None:
            raise InputError(f"{place}: no picture is named. Add its name.")
        if _language(fields.lang) == _language(lang):
            named = replace(sentence, image=picture_name(sentence.image) or sentence.image)
            yield Description(" ".join(sentence.words), named, place)
