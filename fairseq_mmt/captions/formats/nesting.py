"""Finds the captions deeper inside an entry of JSON, such as ``meta.caption`` or LLaVA's turns.

Each object that holds a caption becomes a record. The record has that object's values and those
around it, under their dotted keys.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from itertools import pairwise
from operator import getitem

from fairseq_mmt.captions.formats.columns import (
    PICTURE_KEY,
    TURN_KEY,
    Columns,
    is_nested_caption_key,
    is_picture_key,
    key_of,
)
from fairseq_mmt.captions.formats.json_leaves import Leaf, holds_objects, leaves_of
from fairseq_mmt.captions.formats.reading import WORDS
from fairseq_mmt.captions.formats.records import Added, CaptionRecord, Holder, Steps


class Nesting:
    """Turns one file's entries into records. With no flag, the first caption's key is used."""

    def __init__(self, columns: Columns, name: str) -> None:
        self._columns, self._file_name = columns, name
        self._names = columns.texts or None  # of the captions. Empty: they are at the top
        self.remarks: list[str] = []
        self._told: set[str] = set()

    def _tell(self, remark: str, example: str = "") -> None:
        """Adds a remark, unless the file has it already."""
        if remark not in self._told:
            self._told.add(remark)
            self.remarks.append(f"{self._file_name}: {remark}{example}.")

    def records(self, record: CaptionRecord) -> Iterator[CaptionRecord]:
        """Yields a record for each object with captions in the entry ``record.fields``."""
        if record.error:
            yield record
            return
        entry = record.fields
        plain = [key for key, value in entry.items() if value and not holds_objects(value)]
        is_flat = not self._columns.texts and (
            WORDS in plain or self._columns.names_captions(plain)
        )
        if is_flat and self._names is None:
            self._names = []
        leaves = leaves_of(entry) if any(map(holds_objects, entry.values())) else []
        captions = [] if is_flat else self._captions(leaves)
        if any(len(leaf.steps) > 1 for leaf in captions):
            yield from self._nested(record, leaves, captions)
        elif lifted := self._lifted(leaves):
            opened = {key for leaf in lifted if PICTURE_KEY.fullmatch(key := str(leaf.steps[0]))}
            fields = {key: value for key, value in entry.items() if key not in opened}
            fields |= {leaf.name: leaf.value for leaf in lifted}
            yield record._replace(fields=fields, is_json_line=False, holder=Holder())
        else:
            yield record

    def _captions(self, leaves: list[Leaf]) -> list[Leaf]:
        texts = [leaf for leaf in leaves if leaf.is_text]
        if self._names is None:
            usual = {leaf.name for leaf in texts if is_nested_caption_key(leaf.name)}
            self._names = [*usual] if len(usual) == 1 else None
        return [leaf for leaf in texts if key_of(self._names or (), leaf.name) is not None]

    def _lifted(self, leaves: list[Leaf]) -> list[Leaf]:
        """The nested values, such as its picture, that an entry with a top-level caption needs."""
        inner = [leaf for leaf in leaves if len(leaf.steps) > 1]
        if self._names is None:  # there are several candidates, and the user must hear of them
            return [leaf for leaf in inner if leaf.is_text and is_nested_caption_key(leaf.name)]
        flagged = [name for _, name in self._columns.by_flag()]
        at_the_top = (leaf for leaf in leaves if len(leaf.steps) == 1)
        has_picture = self._columns.image or any(leaf.is_picture for leaf in at_the_top)
        return [
            leaf
            for leaf in inner
            if not leaf.scope
            and (key_of(flagged, leaf.name) or (leaf.is_picture and not has_picture))
        ]

    def _nested(
        self, record: CaptionRecord, leaves: list[Leaf], captions: list[Leaf]
    ) -> Iterator[CaptionRecord]:
        holders = defaultdict[Steps, dict[str, Leaf]](dict)
        for leaf in captions:
            holders[leaf.steps[:-1]][leaf.name] = leaf
        keys = {
            steps: {name: str(leaf.steps[-1]) for name, leaf in held.items()}
            for steps, held in holders.items()
        }
        added = {steps: self._added_names(keys[steps]) for steps in holders}
        translated = {leaf.steps for leaf in captions}
        translated |= {(*steps, key) for steps in holders for key in added[steps]}
        others = [leaf for leaf in leaves if leaf.steps not in translated]
        scopes, elsewhere = _by_scope(others, captions)
        for steps in _without_caption(leaves, captions)[:1]:
            example = f", such as {_place(record, steps)}"
            self._tell(f'items with no "{captions[0].name}" are passed over', example)
        values = {steps: self._values(scope) for steps, scope in scopes.items()}
        pictures = [leaf for leaf in others if leaf.is_picture]
        # An entry's only picture is also that of the captions further out.
        has_one = len(pictures) == 1 and not pictures[0].scope
        only = [*self._values(pictures).values()] if has_one else []
        for number, (steps, held) in enumerate(holders.items(), 1):
            holder = reduce(getitem, steps, record.fields)  # type: ignore[arg-type]
            fields = dict[str, object](elsewhere if number == 1 else ())
            fields |= {leaf.name: leaf.value for leaf in only if leaf.steps[: len(steps)] == steps}
            fields |= self._around(values[at] for at in _prefixes(steps) if at in values)
            fields |= {name: leaf.value for name, leaf in held.items()}
            fields |= {name: holder[key] for key, name in added[steps].items() if key in holder}
            yield record._replace(
                place=_place(record, steps),
                fields=fields,
                is_json_line=False,
                holder=Holder(steps, keys[steps], number == len(holders)),
            )

    def _added_names(self, keys: dict[str, str]) -> dict[str, str]:
        """The record's name for each key that a job may have written beside these captions."""
        names, prefixes = self._columns.texts, {"": ""}
        if len(names) > 1:
            prefixes = {f"{key}_": f"{key_of(names, name)}_" for name, key in keys.items()}
        return {
            old + short + ending: old + full + ending
            for short, full in prefixes.items()
            for ending in Added()
            for old in ("", "old_")
        }

    def _values(self, scope: list[Leaf]) -> dict[str, Leaf]:
        """The leaves by name. A list of one picture is that picture; several are left out."""
        by_name = defaultdict[str, list[Leaf]](list)
        for leaf in scope:
            is_list = isinstance(leaf.value, list) and leaf.is_picture and is_picture_key(leaf.name)
            items = leaf.value if is_list else [leaf.value]
            by_name[leaf.name] += [leaf._replace(value=item) for item in items]
        single = {
            name: first
            for name, (first, *others) in by_name.items()
            if all(other.value == first.value for other in others)
        }
        if len(single) < len(by_name):
            self._tell("an entry with several pictures is translated without any")
        return single

    def _around(self, scopes: Iterable[dict[str, Leaf]]) -> dict[str, object]:
        """Merges the values of a caption's scopes, which come from the outermost in."""
        leaves: dict[str, Leaf] = {}
        for scope in scopes:
            for inner in () if self._columns.image else scope.values():
                if is_picture_key(inner.name) and inner.is_picture:
                    leaves = {n: outer for n, outer in leaves.items() if not _hides(inner, outer)}
            leaves |= scope
        # The names of the added fields are for those beside the caption.
        return {"." * (name in Added()) + name: leaf.value for name, leaf in leaves.items()}


def _place(entry: CaptionRecord, steps: Steps) -> str:
    positions = (f'"{key}" {at + 1}' for key, at in pairwise(steps) if isinstance(at, int))
    return ", ".join([entry.place, *positions])


def _without_caption(leaves: list[Leaf], captions: list[Leaf]) -> list[Steps]:
    """The list items that lack a caption although others have one, except for pictures."""
    having = {at for leaf in captions for at in _prefixes(leaf.steps)}
    having |= {at for leaf in leaves if leaf.is_picture for at in _prefixes(leaf.steps)}
    lists = {leaf.scope[:-1] for leaf in captions if leaf.scope and leaf.scope[-2] != "content"}
    scopes = (leaf.scope for leaf in leaves if leaf.scope)
    return [scope for scope in scopes if scope[:-1] in lists and scope not in having]


def _hides(inner: Leaf, outer: Leaf) -> bool:
    """Whether a picture near a caption counts in place of one further out, such as a cover."""
    is_of_an_item = any(isinstance(step, int) for step in inner.steps[len(outer.steps) - 1 :])
    is_alike = inner.steps[-1] == outer.steps[-1]
    return outer.is_picture and (is_of_an_item or is_alike) and (outer.is_url or not inner.is_url)


def _prefixes(steps: Steps) -> Iterator[Steps]:
    return (steps[:length] for length in range(len(steps) + 1))


def _by_scope(
    leaves: list[Leaf], captions: Collection[Leaf]
) -> tuple[dict[Steps, list[Leaf]], dict[str, list[object]]]:
    """Groups the leaves by the innermost object that holds both them and a caption.

    Also returns, by name, the values in list items that hold no caption.
    """
    ways = {at for leaf in captions for at in _prefixes(leaf.steps[:-1])}
    talks = {_talk(leaf) for leaf in captions if TURN_KEY.search(leaf.name)}
    scopes, elsewhere = defaultdict[Steps, list[Leaf]](list), defaultdict[str, list[object]](list)
    for leaf in leaves:
        *_, nearest = (at for at in _prefixes(leaf.steps) if at in ways)
        talk = next((at for at in _prefixes(leaf.steps) if at in talks), None)
        if talk is not None and leaf.is_picture:  # all turns are about it
            scopes[talk].append(leaf)
        elif len(leaf.scope) > len(nearest):
            elsewhere[leaf.name].append(leaf.value)
        else:
            scopes[nearest].append(leaf)
    return scopes, elsewhere


def _talk(turn: Leaf) -> Steps:
    """The steps to the list that a turn's text is in."""
    is_part = turn.steps[-1] == "text"
    return turn.steps[: -4 if is_part else -2]
