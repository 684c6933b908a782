"""Reads the fields that a job or a download added to a record: translation, error and notes."""

from collections.abc import Collection

from fairseq_mmt.captions.formats.columns import as_text, key_of
from fairseq_mmt.captions.formats.reading import Slot
from fairseq_mmt.captions.formats.records import Added, Fields
from fairseq_mmt.common.errors import InputError


def delivered_names(fields: Fields, caption_key: str, is_only_column: bool) -> Added | None:
    """The keys of the three added fields, if this record has them all for that caption."""
    for prefix in (f"{caption_key}_", "")[: 1 + is_only_column]:
        # A prefix is spelled as in the flag, and the rest always as here.
        keys = [key_of(fields, prefix + name) if prefix else name for name in Added()]
        present = [key for key in keys if key in fields and key != caption_key]
        if len(present) == len(keys):
            return Added._make(present)
    return None


def delivered_text(fields: Fields, slot: Slot, names: Added, count: int) -> str | None:
    """The translation of the caption in ``slot``, whose field holds ``count`` captions.

    None if the record has no field for it.
    """
    if names.translation not in fields:
        return None
    value = fields[names.translation]
    if slot.item is None or not value:
        return as_text(value) if value else ""
    if not isinstance(value, list) or len(value) != count:
        raise InputError("it has not one translation for each caption")
    return as_text(value[slot.item])


def without_delivered(fields: Fields, added: Collection[str]) -> dict[str, object]:
    """The record as the input had it. A field that made way as ``old_notes`` has its old name."""
    folded = {name.casefold() for name in added}
    originals = {}
    for key, value in fields.items():
        former = key.removeprefix("old_")
        if key not in added:
            originals[former if former.casefold() in folded else key] = value
    return originals
