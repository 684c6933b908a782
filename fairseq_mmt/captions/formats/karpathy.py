"""Karpathy's splits: each of ``images`` holds its own ``sentences``."""

import os
import re
from collections.abc import Iterator

from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.json_list import JsonList, with_object
from fairseq_mmt.captions.formats.records import CaptionRecord, Change, Fields
from fairseq_mmt.common.json_stream import Piece
from fairseq_mmt.common.json_text import edited, elements, members, spliced


def sentences_of(image: object) -> list[object]:
    sentences = image.get("sentences") if isinstance(image, dict) else None
    return sentences if isinstance(sentences, list) else []


class Karpathy(JsonList):
    kind = "karpathy"
    caption_key, picture_key = "raw", "file_name"

    def records(self) -> Iterator[CaptionRecord]:
        for entry, piece in self._entries():
            if not (sentences := sentences_of(image := piece.value)):
                continue
            shared = {"file_name": self._picture(image), "split": image.get("split")}
            for number, sentence in enumerate(sentences, 1):
                record = entry._replace(place=f"sentence {number} of {entry.place}", text="")
                fields = sentence | shared if isinstance(sentence, dict) else sentence
                yield with_object(record, fields)

    def _picture(self, image: Fields) -> str:
        inner = as_text(image.get("filepath"))
        name = as_text(image.get("filename") or image.get("file_name"))
        folders = self._columns.folders
        # COCO's names hold their folder's, so they are not mistaken for others outside it.
        is_implied = inner in name or any(root.absolute().name == inner for root in folders)
        if is_implied and not any(os.path.isdir(os.path.join(root, inner)) for root in folders):
            return name
        return os.path.normpath(os.path.join(inner, name)) if name else ""

    def _edited(self, piece: Piece, pending: Iterator[Change]) -> str:
        if not (sentences := sentences_of(piece.value)):
            return piece.text
        *_, member = (member for member in members(piece.text) if member.key == "sentences")
        spans, changes = elements(piece.text, member.value_span.start), []
        for span, sentence in zip(spans, sentences, strict=True):
            _, replaced, added = next(pending)
            if isinstance(raw := replaced.get("raw"), str):
                # Most programs read these, and would go on seeing the source.
                replaced = {**replaced, "tokens": re.findall(r"\w+", raw.lower())}
            if isinstance(sentence, dict):
                changes.append((span, edited(piece.text[span], replaced, added)))
        return spliced(piece.text, changes)

    def _outside_records(self, piece: Piece) -> object:
        if self._is_entry(piece) and sentences_of(piece.value):
            return {**piece.value, "sentences": None}
        return piece.value
