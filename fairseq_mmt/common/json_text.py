"""Changes JSON as text, so that numbers, escapes, spacing and the order of keys stay as written."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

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
    """Of a valid object."""
    end = 0
    while before := _BEFORE_KEY.match(text, end):
        key, key_end = _DECODER.raw_decode(text, before.end())
        start = key_end + len(_COLON.match(text, key_end)[0])  # type: ignore[index]
        _, end = _DECODER.raw_decode(text, start)
        yield Member(key, slice(before.end(), key_end), slice(start, end))


def elements(text: str, start: int) -> Iterator[slice]:
    """Of the valid list that starts there."""
    while before := _BEFORE_ELEMENT.match(text, start):
        _, start = _DECODER.raw_decode(text, before.end())
        yield slice(before.end(), start)


def spliced(text: str, changes: Iterable[tuple[slice, str]]) -> str:
    """The spans come in order."""
    parts, end = [], 0
    for span, new in changes:
        parts += [text[end : span.start], new]
        end = span.stop
    return "".join([*parts, text[end:]])


def edited(text: str, replaced: Mapping[str, Any], added: Mapping[str, Any]) -> str:
    """An object with other values for some keys, and new members laid out like its first."""
    own = list(members(text))
    if not own:
        return json_text(added) if added else text
    changes = []
    for member, name in zip(own, kept_names((each.key for each in own), added), strict=True):
        if name != member.key:
            changes.append((member.key_span, json_text(name)))
        if member.key in replaced:
            changes.append((member.value_span, json_text(replaced[member.key])))
    first, end = own[0], own[-1].value_span.stop
    colon = text[first.key_span.stop : first.value_span.start]
    indent = text[text.index("{") + 1 : first.key_span.start] or " " * colon.endswith(" ")
    new = (f",{indent}{json_text(key)}{colon}{json_text(value)}" for key, value in added.items())
    return spliced(text, [*changes, (slice(end, end), "".join(new))])


def kept_names(
    names: Iterable[str], added: Iterable[str], fold: Callable[[str], str] = str
) -> list[str]:
    """A user's own key or column ``translation`` lives on as ``old_translation``.

    Two names clash if ``fold`` makes them equal.
    """
    kept, clashing = list(names), {*map(fold, added)}
    taken = {*map(fold, kept)}
    for at, name in enumerate(kept):
        if fold(name) in clashing:
            while fold(name) in taken:
                name = f"old_{name}"
            kept[at] = name
            taken.add(fold(name))
    return kept


def stand_in(value: object) -> str:
    """For what JSON cannot hold, such as a picture's bytes or a date."""
    if isinstance(value, bytes):
        return f"{len(value)} bytes, SHA-256 {hashlib.sha256(value).hexdigest()[:16]}"
    return str(value)


json_text = json.JSONEncoder(ensure_ascii=False, default=stand_in).encode


def check_depth(value: Any, text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [each for each in level if isinstance(each, dict | list)]
        if not nests:
            return
        level = [one for each in nests for one in (each.values() if type(each) is dict else each)]
    raise InputError(TOO_DEEP)
