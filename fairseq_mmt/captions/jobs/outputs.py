"""Reads the rows of a job's output again."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.captions.corrections.delivered import delivered_text, without_delivered
from fairseq_mmt.captions.corrections.identity import as_saved, short_hash
from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.formats.reading import Slot
from fairseq_mmt.captions.formats.records import CaptionFile, Fields, added_names
from fairseq_mmt.captions.jobs.delivery import Delivery
from fairseq_mmt.captions.jobs.rows import fields_of_slot
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, fingerprint, stream_fingerprint
from fairseq_mmt.common.user_files import UserFile

NOTHING = short_hash()
# What --json adds to a row besides.
_DETAILS = (
    *("size", "words", "regions", "tokens", "score"),
    *("without_picture", "changes", "ambiguous", "nbest"),
)


class OutputRow(NamedTuple):
    """A caption's row in an output."""

    text: str | None  # its translation. None if the field for that is gone
    rest: str  # this and the next are hashes, as in ``WrittenRow``
    remarks: str
    fields: Fields  # without the added ones. Empty if the output has no captions
    fault: str | None = None  # why its record cannot be read


def output_rows(delivery: Delivery, output: CaptionFile) -> Iterator[OutputRow]:
    captions, added = delivery.form.captions, added_names(delivery.added)
    details = [prefix + name for prefix in delivery.prefixes for name in _DETAILS]
    for record in output.records():
        fields = record.fields
        fault = record.error and f"{record.place}: {record.error.removesuffix('.')}"
        if delivery.replaces:
            for slot in captions.slots(fields):
                rest = rest_when_replaced(delivery, fields, slot)
                yield OutputRow(_evened(as_text(slot.value)), rest, NOTHING, {}, fault)
            continue
        # A column that was translated may have made way for an added one of its name.
        with_captions = {**fields, **without_delivered(fields, added)}
        originals = without_delivered(fields, added + details * delivery.with_details)
        slots, rest = captions.slots(with_captions), _hash_without(fields, added)
        counts = Counter(slot.key for slot in slots)
        for slot in slots:
            names = delivery.added[slot.column]
            try:
                text = delivered_text(fields, slot, names, counts[slot.key])
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None
            remarks = short_hash(*(as_text(fields[key]) for key in names[1:] if fields.get(key)))
            row_fields = fields_of_slot(originals, slot, slots)
            yield OutputRow(text and _evened(text), rest, remarks, row_fields, fault)


def rest_when_replaced(delivery: Delivery, fields: Fields, slot: Slot) -> str:
    """The hash of all but a record's captions, which is the same in the input and the output."""
    return _hash_without({**fields, "": slot.column or ""}, delivery.form.captions.keys(fields))


def _evened(text: str) -> str:
    return as_saved(text) if text.strip() else ""


def _hash_without(fields: Fields, keys: Collection[str]) -> str:
    cells = ((key, as_text(fields[key])) for key in sorted(fields) if key not in keys)
    return short_hash(*(part for cell in cells if cell[1] for part in cell))


def content_of(path: Path) -> str:
    """The hash of a file or a folder. Empty if that holds nothing."""
    if path.is_dir():
        names = files_in(path, with_hidden=True)
        return fingerprint([(n, file_fingerprint(path / n)) for n in names]) if names else ""
    if not path.exists() or not any(block.strip() for block in UserFile(path).blocks()):
        return ""
    return stream_fingerprint(UserFile(path).blocks)
