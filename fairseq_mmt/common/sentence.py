"""A sentence with its picture, and the links from its words to regions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

MAX_WORDS = 1000
MAX_REGIONS = 500
# A label of several categories, whose vectors are averaged: "vehicle/scene".
LABEL_SEPARATOR = "/"


class Box(NamedTuple):
    """Pixel edges: the whole of a 500 by 375 picture is 0, 0, 500, 375."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def area(self) -> float:
        return (self.x1 - self.x0) * (self.y1 - self.y0)

    def scaled(self, size: tuple[int, int], new_size: tuple[int, int]) -> "Box":
        across, down = new_size[0] / size[0], new_size[1] / size[1]
        return Box(self.x0 * across, self.y0 * down, self.x1 * across, self.y1 * down)


@dataclass(frozen=True, slots=True)
class Region:
    box: Box
    label: str = ""
    tokens: tuple[int, ...] = ()
    heads: tuple[int, ...] = ()
    # One label per head, only where phrases of different categories share the box.
    head_labels: tuple[str, ...] = ()

    def labels_by_head(self) -> dict[int, str]:
        labels = self.head_labels or (self.label,) * len(self.heads)
        return dict(zip(self.heads, labels, strict=True))


@dataclass(frozen=True, slots=True)
class Sentence:
    words: tuple[str, ...]
    image: str | None = None
    # Width and height of the picture that the boxes were drawn on. None: the file's own.
    size: tuple[int, int] | None = None
    regions: tuple[Region, ...] = ()


def label_parts(label: str) -> list[str]:
    return [part.strip() for part in label.split(LABEL_SEPARATOR) if part.strip()]


def join_labels(labels: Iterable[str]) -> str:
    parts = {part for label in labels for part in label_parts(label)}
    return LABEL_SEPARATOR.join(sorted(parts))


def each_box_once(regions: Iterable[Region]) -> tuple[Region, ...]:
    """Merges the regions that have the same box, in the order of first mention."""
    by_box: dict[Box, list[Region]] = {}
    for region in regions:
        by_box.setdefault(region.box, []).append(region)
    return tuple(same[0] if len(same) == 1 else _merged(same) for same in by_box.values())


def _merged(regions: list[Region]) -> Region:
    label = join_labels(region.label for region in regions)
    by_head: dict[int, list[str]] = {}
    for region in regions:
        for head, head_label in region.labels_by_head().items():
            by_head.setdefault(head, []).append(head_label)
    heads = tuple(sorted(by_head))
    head_labels = tuple(join_labels(by_head[head]) for head in heads)
    return Region(
        box=regions[0].box,
        label=label,
        tokens=tuple(sorted({token for region in regions for token in region.tokens})),
        heads=heads,
        head_labels=head_labels if set(head_labels) - {label} else (),
    )
