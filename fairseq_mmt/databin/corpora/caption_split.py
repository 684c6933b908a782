"""A split from any file or folder of captions that ``translate`` reads."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from fairseq_mmt.captions.formats.columns import Columns, as_text, key_of, listed, value_of
from fairseq_mmt.captions.formats.opening import open_captions
from fairseq_mmt.captions.formats.pictures import unusable
from fairseq_mmt.captions.formats.reading import Captions, Slot
from fairseq_mmt.captions.formats.records import EMPTY, CaptionRecord, Fields
from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint, write_bytes
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.sentence_json import parse_sentence
from fairseq_mmt.databin.corpora.own_corpus import Names, tokenized_split
from fairseq_mmt.databin.corpora.parallel_text import check_words
from fairseq_mmt.databin.stored.splits import Split
from fairseq_mmt.text.codec import TextCodec

# How data sets name their parts. Karpathy's "restval" is trained on.
_PARTS = {"train": "train|restval", "valid": "val|dev", "test": "test"}


class CaptionSplit:
    """Reads a split. Photographs are looked for in ``folders`` and in the file's own folder."""

    _captions: Captions  # once ``read`` has the source's language

    def __init__(self, path: Path, names: Names, folders: Sequence[Path]) -> None:
        self._columns = Columns(names.text, names.image, path.parent, further_folders=folders)
        self._path, self._target = path, names.target
        # Where photographs were found that are in none of ``folders``.
        self.new_folders: list[Path] = []

    def read(self, name: str, codec: TextCodec, may_be_tokenized: bool, notes: list[str]) -> Split:
        columns = replace(self._columns.beside(self._path), language=codec.source_lang)
        self._captions = Captions(open_captions(self._path, columns), columns)
        part, key = self._part(name, notes), self._target_key(name, codec.target_lang, notes)
        sentences, references, places = [], [], []
        for record, slot in self._slots(part):
            places.append(place := f"{self._path}, {record.place}")
            try:
                if record.error:
                    raise InputError(record.error)
                text = slot.caption()
                if not text.strip():
                    raise InputError(EMPTY)
                references += [_reference(record.fields, key, slot)] if key else []
                sentences.append(self._sentence(record.fields, _plain(text)))
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            check_words(sentences[-1].words, place)
        if not sentences:
            raise InputError(f"{self._path} holds no captions. Name another file.")
        targets = references if key else None
        return tokenized_split(
            name, sentences, targets, codec, may_be_tokenized, lambda at, _: places[at]
        )

    def _slots(self, part: set[str] | None) -> Iterator[tuple[CaptionRecord, Slot]]:
        for record in self._captions.records():
            if part is None or record.error or _part_of(record) in part:
                for slot in self._captions.slots(record.fields):
                    if not self._captions.is_blank(record, slot):
                        yield record, slot

    def _part(self, name: str, notes: list[str]) -> set[str] | None:
        """The values of "split" to read, if the file holds all parts of a data set. None: all."""
        parts = {_part_of(record) for record in self._captions.records()} - {""}
        if len(parts) < 2 or not any(re.match("|".join(_PARTS.values()), part) for part in parts):
            return None
        fitting = (p for p in _PARTS.values() if re.search(f"(^|[_-])({p})", name.lower()))
        pattern = next(fitting, _PARTS["test"])
        if not (part := {value for value in parts if re.match(pattern, value)}):
            raise InputError(
                f'no "split" in {self._path} fits {name}. There are: {listed(sorted(parts))}. '
                "Name the split after one of them, or give another file."
            )
        notes.append(f'{name}: of {self._path}, those whose "split" is {" or ".join(sorted(part))}')
        return part

    def _target_key(self, name: str, language: str, notes: list[str]) -> str | None:
        """The references' column. ``translation`` must be asked for, as it may be a machine's."""
        keys = {key: None for record in self._captions.records() for key in record.fields}
        wanted = [self._target] if self._target else [language, "reference"]
        if column := next(filter(None, (key_of(keys, title) for title in wanted)), None):
            notes.append(f'{name}: the references are taken from "{column}"')
        elif self._target or name == "train":
            raise InputError(
                f'{self._path} has no references named "{wanted[0]}". There are: {listed(keys)}. '
                "Choose one with --target-column."
            )
        else:
            notes.append(f"{name} has no references. If it should, pass --target-column")
        return column

    def _sentence(self, fields: Fields, text: str) -> Sentence:
        name, words = self._picture_name(fields), text.split()
        record: dict[str, object] = {"image": name}
        if not self._captions.file.has_header and (regions := value_of(fields, "regions")):
            record |= {"size": value_of(fields, "size"), "regions": regions}
        return parse_sentence(record, words)

    def _picture_name(self, fields: Fields) -> str | None:
        pictures, folder = self._captions.pictures, self._captions.columns.folder
        if key := pictures.suspected_key:  # the photographs may come later
            return as_text(fields.get(key)).strip() or None
        picture = pictures.of(fields)
        if isinstance(picture, bytes):
            return self._extracted(picture)
        if not isinstance(picture, Path):
            return None
        name = fields[str(pictures.key(fields))].strip()
        if not self.new_folders and picture.parent == (folder / name.replace("\\", "/")).parent:
            self.new_folders += [folder] * os.path.isfile(picture)
        return name

    def _extracted(self, picture: bytes) -> str:
        """Saves a picture from inside the file to the cache, as a data-bin needs file names."""
        folder = cache_folder() / "pictures" / fingerprint(str(self._path.resolve()))
        file = folder / fingerprint(picture)
        if not file.is_file() or file.read_bytes() != picture:
            write_bytes(file, picture)
        self.new_folders += [folder] * (folder not in self.new_folders)
        return file.name


def _part_of(record: CaptionRecord) -> str:
    return as_text(value_of(record.fields, "split")).strip().lower()


def _plain(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError("the text holds bytes that are not text. Save it as UTF-8.")
    return " ".join(normalize("NFC", text).split())


def _reference(fields: Fields, key: str, slot: Slot) -> str:
    value = fields.get(key)
    if slot.item is not None:
        if not isinstance(value, list) or len(value) != len(fields[slot.key]):
            raise unusable(key, value, "a list with one text for each caption", "--target-column")
        value = value[slot.item]
    if type(value) is not str:
        raise unusable(key, value, "text", "--target-column")
    if not value.strip():
        raise InputError(f'"{key}" is empty. Give the reference, or remove the row.')
    return _plain(value)
