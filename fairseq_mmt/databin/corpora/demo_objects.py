"""The things in the demo's pictures: their names in two languages, and how each is drawn."""

from functools import partial
from typing import NamedTuple

Colour = tuple[int, int, int]


class Shape(NamedTuple):
    """An ``ellipse``, ``rectangle`` or ``polygon``, with x and y from 0 to 100 within the box."""

    kind: str
    colour: Colour
    points: tuple[int, ...]


class Thing(NamedTuple):
    word: str
    label: str
    german: str
    gender: str
    shapes: tuple[Shape, ...]


_STRAW, _RED, _NAVY, _WHITE = (224, 224, 96), (224, 32, 32), (32, 32, 160), (232, 232, 232)
_SKIN, _BLUE, _PINK, _BLACK = (224, 160, 96), (32, 96, 224), (224, 32, 160), (32, 32, 32)
_WOOD, _PURPLE, _TEAL, _GOLD = (160, 96, 32), (96, 32, 96), (32, 160, 160), (224, 160, 32)
_ORANGE, _GREY, _GREEN, _BROWN = (224, 96, 32), (96, 96, 96), (32, 96, 32), (96, 32, 32)
_LIME, _LILAC = (96, 224, 32), (160, 96, 224)


def _shape(kind: str, colour: Colour, *points: int) -> Shape:
    return Shape(kind, colour, points)


_ellipse = partial(_shape, "ellipse")
_rectangle = partial(_shape, "rectangle")
_polygon = partial(_shape, "polygon")
_FACE = _ellipse(_SKIN, 36, 3, 64, 28)
_LEGS = (_rectangle(_SKIN, 35, 70, 46, 100), _rectangle(_SKIN, 54, 70, 65, 100))

# fmt: off
THINGS = (
    Thing("hat", "sun hat", "hut", "m", (
        _ellipse(_STRAW, 24, 10, 76, 85), _ellipse(_STRAW, 0, 55, 100, 90),
        _rectangle(_RED, 24, 46, 76, 60))),
    Thing("hat", "beanie", "mütze", "f", (
        _ellipse(_NAVY, 12, 18, 88, 100), _rectangle(_NAVY, 8, 72, 92, 100),
        _ellipse(_WHITE, 38, 0, 62, 24))),
    Thing("player", "man", "spieler", "m", (
        *_LEGS, _rectangle(_BLUE, 18, 28, 82, 72), _FACE, _rectangle(_BLACK, 36, 0, 64, 8))),
    Thing("player", "woman", "spielerin", "f", (
        *_LEGS, _polygon(_PINK, 34, 28, 66, 28, 92, 76, 8, 76),
        _ellipse(_BROWN, 28, 0, 72, 38), _FACE)),
    Thing("bat", "baseball bat", "schläger", "m", (
        _polygon(_WOOD, 0, 88, 12, 100, 100, 30, 70, 0), _ellipse(_WOOD, 0, 80, 20, 100))),
    Thing("bat", "flying animal", "fledermaus", "f", (
        _polygon(_PURPLE, 0, 10, 50, 40, 100, 10, 90, 75, 70, 60, 50, 90, 30, 60, 10, 75),
        _ellipse(_PURPLE, 38, 20, 62, 55))),
    Thing("cup", "coffee mug", "tasse", "f", (
        _ellipse(_TEAL, 55, 30, 100, 75), _ellipse(_WHITE, 68, 42, 88, 63),
        _rectangle(_TEAL, 0, 12, 70, 95))),
    Thing("cup", "trophy", "pokal", "m", (
        _polygon(_GOLD, 5, 0, 95, 0, 78, 50, 58, 62, 58, 84, 42, 84, 42, 62, 22, 50),
        _rectangle(_GOLD, 20, 84, 80, 100))),
    Thing("crane", "building machine", "kran", "m", (
        _rectangle(_ORANGE, 15, 0, 40, 100), _rectangle(_ORANGE, 0, 8, 100, 28),
        _rectangle(_BLACK, 82, 28, 87, 65))),
    Thing("crane", "bird", "kranich", "m", (
        _rectangle(_BLACK, 36, 70, 41, 100), _ellipse(_GREY, 0, 35, 76, 78),
        _rectangle(_GREY, 58, 6, 74, 55), _polygon(_RED, 74, 4, 100, 13, 74, 20))),
    Thing("tree", "plant", "baum", "m", (
        _rectangle(_BROWN, 42, 55, 58, 100), _ellipse(_GREEN, 8, 0, 92, 70))),
    Thing("ball", "toy", "ball", "m", (_ellipse(_LIME, 5, 5, 95, 95),)),
    Thing("house", "building", "haus", "n", (
        _rectangle(_LILAC, 12, 42, 88, 100), _polygon(_BROWN, 0, 42, 50, 0, 100, 42))),
)
# fmt: on
