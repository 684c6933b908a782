"""Reads a job's output again, and remembers enough of it to tell later what the user changed."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.sources.captions.columns import as_text
from fairseq_mmt.sources.captions.folders import files_in
from fairseq_mmt.sources.captions.reading import Slot
from fairseq_mmt.sources.captions.records import Added, CaptionFile, Fields, added_names
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, fingerprint, replacing, stream_fingerprint
from fairseq_mmt.support.records import StoredRecord
from fairseq_mmt.support.user_files import UserFile
from fairseq_mmt.translator.batches.delivery import Delivery

# What a row of the output may have, or have renamed, and its row of the input need not.
_DETAILS = ("image", "size", "words", "regions", "tokens", "score", "without_picture", "changes")
_NOT_OWN = (*Added(), *_DETAILS, "nbest")


class WrittenRow(NamedTuple):
    """Hashes only, so that the record gives none of the text away."""

    source: str  # of what the row asked for
    translation: str  # empty for a correction, which stays the user's for good
    rest: str  # of its other fields
    remarks: str  # of its error and notes


class Written(StoredRecord):
    VERSION = 1
    FIX = "Delete it."

    language: str
    kind: str
    content: str  # the hash of the whole output
    surroundings: str = ""  # and of what is in none of its rows
    rows: list[tuple[str, str, str, str]] = []  # noqa: RUF012

    def write_with(self, rows: Iterable[WrittenRow], path: Path) -> None:
        """A row at a time, as there may be millions."""
        head = {**self.model_dump(exclude={"rows"}), "format_version": self.VERSION}
        with replacing(path) as temporary, temporary.open("w") as stream:
            stream.write(json.dumps(head).removesuffix("}") + ', "rows": [')
            stream.writelines(f"{',' * bool(at)}\n{json.dumps(row)}" for at, row in enumerate(rows))
            stream.write("]}\n")


class FoundRow(NamedTuple):
    """A caption's row in an output."""

    translation: str
    rest: str  # this and the next are hashes, as in ``WrittenRow``
    remarks: str
    fields: Fields
    slot: Slot
    fault: str | None  # why its record cannot be read


def found_rows(delivery: Delivery, output: CaptionFile) -> Iterator[FoundRow]:
    captions, added = delivery.form.captions, added_names(delivery.added)
    for record in output.records():
        fault = record.error and f"{record.place}: {record.error.removesuffix('.')}"
        # A column that was translated may have made way for an added one of its name.
        fields = record.fields
        own = {**fields, **{key: fields[f"old_{key}"] for key in added if f"old_{key}" in fields}}
        for slot in captions.slots(own):
            if delivery.replaces:
                text, rest = as_text(slot.value), own_of(delivery, fields, slot)
                yield FoundRow(text, rest, short_hash(), own, slot, fault)
                continue
            names = delivery.added[slot.column]
            value = fields.get(names.translation)
            if slot.item is not None:
                if value and not (isinstance(value, list) and len(value) == len(own[slot.key])):
                    raise InputError(f"{record.place} has not one translation for each caption")
                value = value[slot.item] if value else ""
            remarks = short_hash(*(as_text(fields[key]) for key in names[1:] if fields.get(key)))
            yield FoundRow(as_text(value), _rest(fields, added), remarks, own, slot, fault)


def own_of(delivery: Delivery, fields: Fields, slot: Slot) -> str:
    """The hash of the user's own fields, which tells rows of one source apart."""
    if delivery.replaces:
        keys = delivery.form.captions.keys(fields)
        return _rest({**fields, "": slot.column or ""}, keys)
    names = (prefix + key for prefix in delivery.prefixes for key in _NOT_OWN)
    return _rest(fields, {old + name for name in names for old in ("", "old_")})


def _rest(fields: Fields, without: Collection[str]) -> str:
    kept = ((key, as_text(fields[key])) for key in sorted(fields) if key not in without)
    return short_hash(*(part for pair in kept if pair[1] for part in pair))


def short_hash(*texts: str) -> str:
    """Blind to line ends and to the form of accents, which change when a file is saved again."""
    plain = [normalize("NFC", text).replace("\r\n", "\n") for text in texts]
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:12]


def content_of(path: Path) -> str:
    """The hash of a file or a folder. Empty if that holds nothing."""
    if path.is_dir():
        names = files_in(path, with_hidden=True)
        return fingerprint([(n, file_fingerprint(path / n)) for n in names]) if names else ""
    if not path.exists() or not any(block.strip() for block in UserFile(path).blocks()):
        return ""
    return stream_fingerprint(UserFile(path).blocks)
