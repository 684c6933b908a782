"""Tells a JSON document from JSON Lines, and finds the list that holds its captions."""

from fairseq_mmt.captions.formats.coco import Coco
from fairseq_mmt.captions.formats.columns import PICTURE_KEY, TURN_KEY, Columns, listed
from fairseq_mmt.captions.formats.json_leaves import leaves_of
from fairseq_mmt.captions.formats.json_list import JsonList, StringList, pieces_of
from fairseq_mmt.captions.formats.json_objects import (
    NamedObjects,
    NamedStrings,
    ObjectList,
    OneObject,
    holds_captions,
    is_picture_name,
)
from fairseq_mmt.captions.formats.karpathy import Karpathy, sentences_of
from fairseq_mmt.captions.formats.lines import json_object
from fairseq_mmt.captions.formats.reading import WORDS
from fairseq_mmt.captions.formats.records import Fields
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.user_files import UserFile

JSON_LINES = (".jsonl", ".ndjson")
LONGEST_FIRST_LINE = 2**20  # what is looked at of it
_MEMBERS_LOOKED_AT = 100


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
    if WORDS in record or columns.names_captions(record) or _is_one_entry(record):
        return False
    lists = (value for value in record.values() if isinstance(value, list) and value)
    return (
        any(isinstance(items[0], dict) for items in lists)
        or any(map(is_picture_name, record))
        or sum(holds_captions(value, columns) for value in record.values()) > 1
    )


def _is_one_entry(members: Fields) -> bool:
    """Whether an object is one entry, with a picture or a conversation, and no list's wrapper."""
    return any(
        (leaf.is_picture and PICTURE_KEY.fullmatch(leaf.name)) or TURN_KEY.match(leaf.name)
        for leaf in leaves_of(members)
    )


def open_document(file: UserFile, columns: Columns) -> JsonList:
    samples: dict[str | None, object] = {}  # the first entry of each list
    fitting: dict[str | None, bool] = {}  # those with captions, and whether at an entry's top
    outline: dict[str, object] = {}  # the first members, with one entry for each list
    has_sentences = has_named_entries = False
    for piece in pieces_of(file):
        if is_picture_name(piece.key):
            form = NamedObjects if isinstance(piece.value, dict) else NamedStrings
            return form(file, columns, None)
        if piece.key is not None and len(outline) < _MEMBERS_LOOKED_AT:
            outline.setdefault(piece.key, [piece.value] if piece.number else piece.value)
        if not piece.number:
            has_named_entries = has_named_entries or holds_captions(piece.value, columns)
        else:
            samples.setdefault(piece.key, piece.value)
            if not fitting.get(piece.key) and holds_captions(piece.value, columns):
                fitting[piece.key] = columns.names_captions(piece.value)
            has_sentences |= piece.key == "images" and bool(sentences_of(piece.value))
    annotation = samples.get("annotations")
    if "images" in samples and isinstance(annotation, dict) and "image_id" in annotation:
        return Coco(file, columns, "annotations")
    if has_sentences:
        return Karpathy(file, columns, "images")
    if isinstance(samples.get(None), str):
        return StringList(file, columns, None)
    if _is_one_entry(outline) and holds_captions(outline, columns):
        return OneObject(file, columns, None)
    if has_named_entries and not fitting:
        return NamedObjects(file, columns, None)
    # A list with captions at the top of its entries goes before those with some further in.
    at_the_top = [key for key, is_at_the_top in fitting.items() if is_at_the_top]
    of_objects = [key for key, entry in samples.items() if isinstance(entry, dict)]
    keys = at_the_top or [*fitting] or of_objects
    if len(keys) == 1:
        return ObjectList(file, columns, keys[0])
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
