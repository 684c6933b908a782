"""The values inside an entry of JSON, each under its dotted key, such as ``meta.caption``."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fairseq_mmt.captions.formats.columns import PICTURE_FILE, is_picture_key
from fairseq_mmt.captions.formats.records import Fields, Steps


class Leaf(NamedTuple):
    """A value that is no object, and no list of objects."""

    steps: Steps
    name: str  # its keys, with dots between them
    value: Any
    scope: Steps  # the nearest item of a list that has several. Empty: the whole entry

    @property
    def is_text(self) -> bool:
        """Whether the value is a text, or a list of texts."""
        texts = self.value if isinstance(self.value, list) and self.value else [self.value]
        return all(isinstance(text, str) for text in texts)

    @property
    def is_url(self) -> bool:
        return "://" in str(self.value)

    @property
    def is_picture(self) -> bool:
        """Whether it names a picture, or a list of them."""
        if not self.is_text:
            return False
        text = self.value if isinstance(self.value, str) else self.value[0]
        is_address = self.is_url or text.startswith("data:image/")
        return bool(PICTURE_FILE.search(text)) or (is_address and is_picture_key(self.name))


def leaves_of(entry: Fields) -> list[Leaf]:
    return [*_leaves(dict(entry), (), "", ())]


def dotted_keys(entry: Fields) -> list[str]:
    """The distinct dotted keys of an entry's values, which is what a flag can name."""
    return [*dict.fromkeys(leaf.name for leaf in leaves_of(entry))]


def holds_objects(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, dict) for item in items)


def _leaves(value: Any, steps: Steps, name: str, scope: Steps) -> Iterator[Leaf]:
    if isinstance(value, dict):
        # A message's content is its text, or a list of parts. Both kinds of text get one name.
        is_part = "type" in value and steps[-2:-1] == ("content",) and isinstance(steps[-1], int)
        for key, inner in value.items():
            inner_name = name if is_part and key == "text" else f"{name}.{key}" if name else key
            yield from _leaves(inner, (*steps, key), inner_name, scope)
    elif holds_objects(value):
        for at, inner in enumerate(value):
            yield from _leaves(inner, (*steps, at), name, (*steps, at) if len(value) > 1 else scope)
    elif isinstance(steps[-1], str):
        yield Leaf(steps, name, value, scope)
