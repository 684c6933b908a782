"""Pictures that would reach a model as plain white or plain black."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from fairseq_mmt.vision.photos import as_photo
from tests.helpers.echo_translator import CASES

pytestmark = pytest.mark.quick
COLOURS = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
GREY = COLOURS[..., 0]


def saved(image, kind):
    image.save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def deep_png(values):
    """Pillow writes no colour in 16 bits."""
    height, width, channels = values.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">IIBBBBB", width, height, 16, 2 if channels == 3 else 6, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def deep_tiff(values, packs=False):
    (height, width, _), pixels = values.shape, values.astype("<u2").tobytes()
    pixels = zlib.compress(pixels) if packs else pixels
    tags = {256: width, 257: height, 258: 16, 259: 8 if packs else 1, 262: 2, 273: 8, 277: 3}
    tags |= {278: height, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 8 + len(pixels))
    return start + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("name", ["white.png", "twelve-bit.tif"])
def test_a_faint_drawing_can_be_seen(name):
    pixels = np.asarray(as_photo(CASES / name))
    assert np.ptp(pixels) > 150 and 60 < pixels.mean() < 230


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_any_depth_in_16_bits_shows_the_same_picture(bits):
    deep = COLOURS.astype(np.uint16) << bits - 8
    for kind in ("PNG", "TIFF"):
        assert np.array_equal(as_photo(saved(Image.fromarray(deep[..., 0]), kind)).split()[0], GREY)
    opaque = np.dstack([deep, np.full(GREY.shape, 65535)])
    for content in (deep_png(deep), deep_png(opaque), deep_tiff(deep), deep_tiff(deep, packs=True)):
        assert np.array_equal(as_photo(content), COLOURS)


@pytest.mark.parametrize(
    "values",
    [GREY.astype(np.float32) / 255, GREY.astype(np.float32) * 256, GREY.astype(np.int32) * 8 - 999],
)
def test_floats_and_signed_values_are_not_clipped(values):
    shown = np.asarray(as_photo(saved(Image.fromarray(values), "TIFF")))[..., 0]
    assert abs(shown.astype(int) - GREY).max() <= 4


@pytest.mark.parametrize(("ink", "ground"), [("black", 255), ("red", 255), ("ivory", 64)])
@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "GIF")])
def test_the_ground_is_white_unless_the_drawing_is_pale(ink, ground, mode, kind):
    drawing = Image.new("RGBA", (8, 8))
    drawing.paste(ink, (2, 2, 5, 5))
    assert as_photo(saved(drawing.convert(mode), kind)).getpixel((0, 0)) == (ground,) * 3


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
def test_an_ordinary_photograph_keeps_its_pixels_however_dark(kind):
    content = saved(Image.fromarray(COLOURS >> 4), kind)
    assert np.array_equal(as_photo(content), Image.open(io.BytesIO(content)))
