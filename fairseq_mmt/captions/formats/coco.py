"""COCO's captions: each of ``annotations`` names one of ``images`` by its id."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.json_list import JsonList, pieces_of
from fairseq_mmt.captions.formats.records import CaptionRecord

_PICTURE_KEYS = ("file_name", "coco_url")


class Coco(JsonList):
    kind = "coco"
    caption_key, picture_key = "caption", "file_name"

    @cached_property
    def _pictures(self) -> dict[str, tuple[Any, ...] | None]:
        """By the id as text, which some tools make of it. None: the id stands for several."""
        found: dict[str, tuple[Any, ...] | None] = {}
        for piece in pieces_of(self._file):
            if piece.key == "images" and isinstance(image := piece.value, dict) and "id" in image:
                names = (image.get("file_name") or image.get("filename"), image.get("coco_url"))
                key = as_text(image["id"])
                found[key] = names if found.get(key, names) == names else None
        return found

    def _records(self, record: CaptionRecord, value: Any) -> Iterator[CaptionRecord]:
        (record,) = super()._records(record, value)
        key = as_text(record.fields.get("image_id"))
        if record.error:
            yield record
        elif names := self._pictures.get(key):
            pictures = {k: name for k, name in zip(_PICTURE_KEYS, names, strict=True) if name}
            yield record._replace(fields={**value, **pictures})
        else:
            count = "several" if key in self._pictures else "none"
            error = f'{count} of "images" have the id {key or "null":.40}. Check "image_id".'
            yield record._replace(error=error)
