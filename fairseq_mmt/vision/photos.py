"""Loads a photograph as people have it: any orientation, depth and colour mode."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, cast

import numpy as np
from PIL import ExifTags, Image

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.vision.levels import eight_bits, on_a_ground, with_low_bytes

MAX_PIXELS = 120_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF")
_END_OF_JPEG = b"\xff\xd9"
# By EXIF's number for the orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = [_TURNS[number] for number in range(5, 9)]
_FULL_SIZE = "full size"


def _too_large(name: object) -> str:
    return f"{name} has over {MAX_PIXELS // 10**6} megapixels, which is the limit. Scale it down."


def full_size(photo: Image.Image) -> tuple[int, int]:
    """The size that a viewer shows, though the photograph may have been decoded smaller."""
    return photo.info.get(_FULL_SIZE, photo.size)


def load_photo(path: Path, side: int | None = None) -> Image.Image:
    check_is_no_output(path)
    return _decoded(path, path, side)


def as_photo(picture: object, side: int | None = None) -> Image.Image:
    """From a path, a file's bytes, an open file, a PIL image, or an array of RGB or grey pixels.

    A JPEG is decoded several times faster if it may shrink, until a side is near ``side``.
    """
    if isinstance(picture, str | os.PathLike):
        if not os.fspath(picture):
            raise InputError("the photograph's path is empty. Give a file, or None for no picture.")
        return load_photo(Path(os.fsdecode(picture)), side)
    if isinstance(picture, bytes | bytearray | memoryview):
        return _decoded(io.BytesIO(picture), "the given bytes' content", side)
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture)
    if isinstance(picture, Image.Image):
        with _decoding("the PIL image"):
            return upright_rgb(picture)
    if isinstance(picture, io.TextIOBase):
        raise InputError('the photograph is opened as text. Open it with mode "rb".')
    if hasattr(picture, "read"):
        return _decoded(cast(IO[bytes], picture), getattr(picture, "name", "the open file"), side)
    raise InputError(
        "the photograph must be a path, bytes, an open file, a PIL image or a NumPy array, "
        f"but is {picture!r:.60}. Give None for no picture."
    )


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (3, 4)):
        raise InputError(
            f"the photograph's array must be (height, width, 3) in RGB, but is {pixels.shape}."
        )
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        pixels = (pixels * 255).round().astype(np.uint8)
    if pixels.dtype.kind not in "iu" or not ((pixels >= 0) & (pixels <= 255)).all():
        raise InputError(
            "the photograph's array must hold whole numbers from 0 to 255, or floats from 0 to 1."
        )
    return Image.fromarray(pixels.astype(np.uint8))


@cache
def _formats() -> tuple[str, ...]:
    """Registers HEIF on first use, as importing the plugin must not change what Pillow opens."""
    from pi_heif import register_heif_opener

    register_heif_opener()
    return _FORMATS


def is_photo(content: bytes) -> bool:
    """Whether the first bytes are those of a format that can be read."""
    with suppress(InputError), _decoding(""), Image.open(io.BytesIO(content), formats=_formats()):
        return True
    return False


def _decoded(source: Path | IO[bytes], name: object, side: int | None) -> Image.Image:
    with _decoding(name), Image.open(source, formats=_formats()) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(_too_large(name))
        size = image.size
        if not (side and image.format in ("JPEG", "MPO") and image.draft(None, (side, side))):
            return upright_rgb(image)
        photo = upright_rgb(image)
        photo.info[_FULL_SIZE] = size[::-1] if _turn(image) in _SIDEWAYS else size
        return photo


def _loaded(image: Image.Image) -> Image.Image:
    """Loads a JPEG, even one that lacks its end marker, but not one that lacks pixels."""
    if image.format not in ("JPEG", "MPO") or not (stream := getattr(image, "fp", None)):
        return image
    with suppress(OSError):
        image.load()
        return image
    stream.seek(0)
    content = stream.read().removesuffix(_END_OF_JPEG[:1])
    # A decoder that has all of the picture ignores what follows it.
    ended, padded = (
        Image.open(io.BytesIO(content + padding + _END_OF_JPEG), formats=["JPEG"])
        for padding in (b"", bytes(range(1, 255)))
    )
    if ended.tobytes() != padded.tobytes():
        raise ValueError("the file is cut short")
    return ended


@contextmanager
def _decoding(name: object) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise InputError(_too_large(name)) from None
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Pillow's readers pass on whatever damaged bytes make them raise
        raise InputError(
            f"{name} does not decode as a photograph ({error}). Replace it with a whole JPEG, "
            "PNG or WebP file."
        ) from None


def upright_rgb(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it, in 8 bits, with a ground behind what is transparent."""
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_too_large("the photograph"))
    if not image.width or not image.height:
        raise InputError("the photograph has no pixels.")
    image = _loaded(image)
    brightened = with_low_bytes(image)
    image.load()  # before the orientation is read, because loading turns a TIFF
    turn, image = _turn(image), brightened or image
    if turn is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        image = Image.fromarray(eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = on_a_ground(image)
    image = image.convert("RGB")
    image.info = {}  # or the result would be turned again
    return image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """The turn that EXIF asks for. ``ImageOps.exif_transpose`` fails on any damaged entry."""
    with suppress(Exception):
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None
