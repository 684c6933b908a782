"""Tells a JSON document from JSON Lines, and finds the list that holds its captions."""

from typing import Any

from fairseq_mmt.sources.captions.coco import Coco
from fairseq_mmt.sources.captions.columns import Columns, listed
from fairseq_mmt.sources.captions.json_list import JsonList, StringList, pieces_of
from fairseq_mmt.sources.captions.karpathy import Karpathy, sentences_of
from fairseq_mmt.sources.captions.lines import json_object
from fairseq_mmt.sources.captions.reading import WORDS
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.user_files import UserFile

JSON_LINES = (".jsonl", ".ndjson")
LONGEST_FIRST_LINE = 2**20  # what is looked at of it


def opens_a_document(line: str, suffix: str, columns: Columns) -> bool:
    start = "".join(line[:100].split())
    if start in ("[", "{") or start.startswith("[{"):
        return True
    if suffix in JSON_LINES or not start.startswith('{"'):
        return suffix == ".json"
    try:
        record = json_object(line) if len(line) < LONGEST_FIRST_LINE else None
    except InputError:
        return suffix == ".json"
    if record is None:
        return True
    lists = (each for each in record.values() if isinstance(each, list) and each)
    is_a_row = WORDS in record or columns.names_captions(record)
    return not is_a_row and any(isinstance(each[0], dict) for each in lists)


def open_document(file: UserFile, columns: Columns) -> JsonList:
    samples: dict[str | None, Any] = {}  # for each list, an entry with captions if there is one
    fitting: dict[str | None, None] = {}
    has_sentences = False
    for piece in pieces_of(file):
        if piece.number:
            samples.setdefault(piece.key, piece.value)
            if piece.key not in fitting and isinstance(piece.value, dict):
                fitting |= {piece.key: None} if columns.names_captions(piece.value) else {}
            has_sentences |= piece.key == "images" and bool(sentences_of(piece.value))
    annotation = samples.get("annotations")
    if "images" in samples and isinstance(annotation, dict) and "image_id" in annotation:
        return Coco(file, columns, "annotations")
    if has_sentences:
        return Karpathy(file, columns, "images")
    if isinstance(samples.get(None), str):
        return StringList(file, columns, None)
    keys = [*fitting] or [key for key, each in samples.items() if isinstance(each, dict)]
    if len(keys) == 1:
        return JsonList(file, columns, keys[0])
    if fitting:
        raise InputError(
            f'{file.name}: both "{keys[0]}" and "{keys[1]}" hold captions. Put each list into a '
            "file of its own."
        )
    lists = f" Its lists are: {listed(map(str, keys))}." if keys else ""
    raise InputError(
        f"{file.name} holds no list of captions.{lists} Give COCO's form, Karpathy's, or a list "
        'like [{"image": "1.jpg", "caption": "a hat"}]. --text-column names another key.'
    )
