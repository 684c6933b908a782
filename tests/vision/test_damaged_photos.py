"""Photographs that every viewer shows, although something in the file is wrong."""

import io
import random
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from fairseq_mmt import InputError
from fairseq_mmt.vision.photos import as_photo

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore::UserWarning")]
PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 56, 3), np.uint8))


def saved(kind="JPEG", **options):
    stream = io.BytesIO()
    PICTURE.save(stream, kind, **options)
    return stream.getvalue()


def exif(orientation):
    """Its unit of resolution is text, where a number belongs."""
    entries = struct.pack("<HHII", 274, 3, 1, orientation) + struct.pack(
        "<HHI4s", 296, 2, 4, b"dpi"
    )
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_damaged_entry_of_exif_does_not_keep_a_photograph_from_being_turned(kind, orientation):
    sound = Image.Exif()
    sound[274] = orientation
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(kind, exif=sound))))
    found = as_photo(saved(kind, exif=exif(orientation)))
    assert np.array_equal(found, expected) and np.array_equal(as_photo(found), expected)


def test_no_damage_to_exif_costs_the_photograph():
    chance = random.Random(0)
    for _ in range(400):
        damaged = bytearray(exif(6))
        for at in chance.sample(range(6, len(damaged)), 3):
            damaged[at] = chance.choice([0, 1, 2, 5, 7, 26, 255])
        assert sorted(as_photo(saved(exif=bytes(damaged))).size) == [40, 56]


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_not_its_picture(progressive):
    whole = saved(progressive=progressive, exif=exif(6))
    for content in (whole[:-1], whole[:-2], whole[:-2] + bytes(3)):
        for picture in (content, Image.open(io.BytesIO(content))):
            assert np.array_equal(as_photo(picture), as_photo(whole))
    with pytest.raises(InputError, match="cut short"):
        as_photo(whole[:-200])
