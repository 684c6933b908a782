"""Loads a photograph as people have it: any orientation, depth and colour mode."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fairseq_mmt.support.errors import InputError

MAX_PIXELS = 120_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def _too_large(name: object) -> str:
    return f"{name} has over {MAX_PIXELS // 10**6} megapixels, which is the limit. Scale it down."


def load_photo(path: Path) -> Image.Image:
    too_large = InputError(_too_large(path))
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            return upright_rgb(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} does not decode as a photograph ({error}). Replace it with a whole JPEG, "
            "PNG or WebP file."
        ) from None


def upright_rgb(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it, with white behind what is transparent."""
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_too_large("the photograph"))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit values at 255.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
