"""Changes JSON as text, so that numbers, escapes, spacing and the order of keys stay as written."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"the JSON is nested over {MAX_DEPTH} levels deep, which is the limit. Flatten it."
_DECODER = json.JSONDecoder()
_BEFORE_KEY = re.compile(r'\s*[{,]\s*(?=")')
_BEFORE_ELEMENT = re.compile(r"\s*[\[,]\s*(?=[^\s\]])")
_COLON = re.compile(r"\s*:\s*")


class Member(NamedTuple):
    key: str
    key_span: slice
    value_span: slice


def members(text: str) -> Iterator[Member]:
    """The key of each member of a valid JSON object, and where its key and value stand."""
    end = 0
    while before := _BEFORE_KEY.match(text, end):
        key, key_end = _DECODER.raw_decode(text, before.end())
        start = key_end + len(_COLON.match(text, key_end)[0])  # type: ignore[index]
        _, end = _DECODER.raw_decode(text, start)
        yield Member(key, slice(before.end(), key_end), slice(start, end))


def elements(text: str, start: int) -> Iterator[slice]:
    """Where each element stands, of the valid JSON list that begins at ``start``."""
    while before := _BEFORE_ELEMENT.match(text, start):
        _, start = _DECODER.raw_decode(text, before.end())
        yield slice(before.end(), start)


def spliced(text: str, changes: Iterable[tuple[slice, str]]) -> str:
    """``text`` with each span replaced by its new text. The spans must be in order."""
    parts, end = [], 0
    for span, new in changes:
        parts += [text[end : span.start], new]
        end = span.stop
    return "".join([*parts, text[end:]])


def edited(text: str, replaced: Mapping[str, object], added: Mapping[str, object]) -> str:
    """An object's text with some values replaced, and new members laid out like its first."""
    old_members = list(members(text))
    if not old_members:
        return json_text(added) if added else text
    changes, names = [], kept_names((member.key for member in old_members), added)
    for member, name in zip(old_members, names, strict=True):
        if name != member.key:
            changes.append((member.key_span, json_text(name)))
        if member.key in replaced:
            changes.append((member.value_span, json_text(replaced[member.key])))
    first, end = old_members[0], old_members[-1].value_span.stop
    colon = text[first.key_span.stop : first.value_span.start]
    indent = text[text.index("{") + 1 : first.key_span.start] or " " * colon.endswith(" ")
    new = (f",{indent}{json_text(key)}{colon}{json_text(value)}" for key, value in added.items())
    return spliced(text, [*changes, (slice(end, end), "".join(new))])


def kept_names(
    names: Iterable[str], added: Iterable[str], fold: Callable[[str], str] = str
) -> list[str]:
    """Renames the user's keys that clash with ``added``: ``notes`` becomes ``old_notes``.

    Two names clash if ``fold`` makes them equal.
    """
    new_names, clashing = list(names), {*map(fold, added)}
    in_use = {*map(fold, new_names)}
    for at, name in enumerate(new_names):
        if fold(name) in clashing:
            while fold(name) in in_use:
                name = f"old_{name}"
            new_names[at] = name
            in_use.add(fold(name))
    return new_names


def stand_in(value: object) -> str:
    """Text for a value that JSON cannot hold, such as a picture's bytes or a date."""
    if isinstance(value, bytes):
        return f"{len(value)} bytes, SHA-256 {hashlib.sha256(value).hexdigest()[:16]}"
    return str(value)


json_text = json.JSONEncoder(ensure_ascii=False, default=stand_in).encode


def check_depth(value: object, text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [item for item in level if isinstance(item, dict | list)]
        if not nests:
            return
        level = [item for nest in nests for item in (nest.values() if type(nest) is dict else nest)]
    raise InputError(TOO_DEEP)
