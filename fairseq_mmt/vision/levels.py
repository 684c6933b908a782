"""Brings deep and transparent pictures to 8 opaque bits, in such a way that they can be seen."""

import io
import re
import sys

import numpy as np
from PIL import Image, ImageFile

_DEPTHS = (8, 10, 12, 14, 16, 24, 32)  # in bits, of sensors and scanners
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([LBN])")  # as Pillow names such a layout of bytes
_OTHER_ORDER = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}
_PALE = 215  # a brightness that hardly shows on white
_DARK_GROUND = (64, 64, 64)  # on which black outlines still show


def eight_bits(values: np.ndarray) -> np.ndarray:
    """Scales pixels by the depth that they use, since 12 bits are often stored in 16."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low < 0 or high >= 2 ** _DEPTHS[-1]:  # measurements, with no black or white of their own
        return ((values - low) * (255 / (high - low or 1))).astype(np.uint8)
    if high <= 1:
        return (values * 255).astype(np.uint8)
    depth = next(depth for depth in _DEPTHS if high < 2**depth)
    return (values // 2 ** (depth - 8)).astype(np.uint8)


def with_low_bytes(image: Image.Image) -> Image.Image | None:
    """A file with 16 bits a colour that uses at most 14, in 8 bits. None for any other picture.

    Pillow keeps only the high byte of such a colour. It must not have loaded the picture yet.
    """
    if not isinstance(image, ImageFile.ImageFile) or not image.tile or not image.fp:
        return None
    if not _DEEP_COLOUR.search(str(image.tile[0].args)):
        return None
    image.fp.seek(0)
    content, high = image.fp.read(), np.asarray(image)
    if high[..., :3].max() >= 2 ** (14 - 8):
        return None
    with Image.open(io.BytesIO(content), formats=[str(image.format)]) as low:
        low.tile = [tile._replace(args=_in_other_order(tile.args)) for tile in low.tile]
        values = high.astype(np.uint16) << 8 | np.asarray(low)
    parts = (values[..., :3], values[..., 3:])  # colour and opacity may differ in depth
    return Image.fromarray(np.dstack([eight_bits(part) for part in parts if part.size]))


def _in_other_order(arguments: tuple | str | None) -> tuple | str:
    """A tile's decoder arguments, with the bytes of each colour swapped."""
    if isinstance(arguments, tuple):
        return (_in_other_order(arguments[0]), *arguments[1:])
    return _DEEP_COLOUR.sub(lambda match: match[1] + _OTHER_ORDER[match[2]], str(arguments))


def on_a_ground(image: Image.Image) -> Image.Image:
    """Puts white behind what is transparent, or dark grey if most of what is drawn is pale."""
    image = image.convert("RGBA")
    brightness, opacity = (np.asarray(band) for band in image.convert("LA").split())
    is_pale = 2 * opacity.sum(where=brightness >= _PALE) > opacity.sum()
    ground = Image.new("RGBA", image.size, _DARK_GROUND if is_pale else "white")
    return Image.alpha_composite(ground, image)
