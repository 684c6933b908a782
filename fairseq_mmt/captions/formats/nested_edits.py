"""Writes each translation into the object that holds its caption, however deep in its entry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fairseq_mmt.captions.formats.columns import key_of
from fairseq_mmt.captions.formats.records import Change, Fields, Holder, Steps
from fairseq_mmt.common.json_text import edited, elements, members, spliced

_Edits = dict[Steps, tuple[Fields, Fields]]  # what is replaced and what is added, by object


def entry_changes(pending: Iterator[Change]) -> list[Change]:
    """Takes the changes of the next entry's records. Empty after the last entry."""
    changes = []
    for change in pending:
        changes.append(change)
        if not change.record.holder or change.record.holder.is_last:
            break
    return changes


def edited_entry(text: str, changes: Sequence[Change]) -> str:
    edits: _Edits = {}
    for record, replaced, added in changes:
        steps, keys, _ = record.holder or Holder()
        if keys:
            replaced = {keys[name]: value for name, value in replaced.items() if name in keys}
            added = {key: added[name] for name in added if (key := _added_key(name, keys))}
        edits[steps] = (replaced, added)
    return _edited(text, edits)


def _added_key(name: str, keys: Mapping[str, str]) -> str | None:
    """``meta.title_notes`` is ``title_notes`` in ``meta``, and belongs in no other object."""
    column, _, ending = name.rpartition("_")
    if not column:
        return name
    return None if (held := key_of(keys, column)) is None else f"{keys[held]}_{ending}"


def _edited(text: str, edits: _Edits) -> str:
    inner = defaultdict[str | int, _Edits](dict)
    for steps, edit in edits.items():
        if steps:
            inner[steps[0]][steps[1:]] = edit
    if inner:
        spans: dict[str | int, slice]
        if text.startswith("["):
            spans = dict(enumerate(elements(text, 0)))
        else:
            spans = {member.key: member.value_span for member in members(text)}
        in_order = sorted(inner, key=lambda step: spans[step].start)
        text = spliced(text, [(spans[s], _edited(text[spans[s]], inner[s])) for s in in_order])
    return edited(text, *edits[()]) if () in edits else text
