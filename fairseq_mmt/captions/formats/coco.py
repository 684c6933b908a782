"""COCO's captions: each of ``annotations`` names one of ``images`` by its id."""

from collections.abc import Iterator
from functools import cached_property

from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.json_list import JsonList
from fairseq_mmt.captions.formats.records import CaptionRecord

_PICTURE_KEYS = ("file_name", "coco_url")


class Coco(JsonList):
    kind = "coco"
    caption_key, picture_key = "caption", "file_name"

    @cached_property
    def _pictures(self) -> dict[str, tuple[object, object] | None]:
        """Each image's file name and URL, by its id as text. None where several share the id."""
        by_id: dict[str, tuple[object, object] | None] = {}
        for piece in self._pieces():
            if piece.key == "images" and isinstance(image := piece.value, dict) and "id" in image:
                names = (image.get("file_name") or image.get("filename"), image.get("coco_url"))
                key = as_text(image["id"])
                by_id[key] = names if by_id.get(key, names) == names else None
        return by_id

    def records(self) -> Iterator[CaptionRecord]:
        return (record if record.error else self._pictured(record) for record in super().records())

    def _pictured(self, record: CaptionRecord) -> CaptionRecord:
        key = as_text(record.fields.get("image_id"))
        if names := self._pictures.get(key):
            pictures = {k: name for k, name in zip(_PICTURE_KEYS, names, strict=True) if name}
            return record._replace(fields={**record.fields, **pictures})
        count = "several" if key in self._pictures else "none"
        error = f'{count} of "images" have the id {key or "null":.40}. Check "image_id".'
        return record._replace(error=error)
