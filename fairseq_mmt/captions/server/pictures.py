"""Pictures on their way in from a request, and out to the page."""

import asyncio
import base64
import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from PIL import Image
from starlette.responses import Response

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.vision.photos import as_photo

SMALL, LARGE = 400, 1600  # pixels on the longest side
# Few, since a decoded photograph takes up to 360 MB. Edits never wait for them.
_DECODERS = ThreadPoolExecutor(2, "pictures")
_DATA_URL = re.compile(r"\s*data:[^,]{0,200};base64,", re.IGNORECASE)
# A form turns a plus sign that was not escaped into a space. The others are URL-safe base64's.
_BASE64 = str.maketrans(" -_", "++/", "\r\n")


def from_data_url(url: str) -> io.BytesIO:
    """Decodes a data: URL. Anything else is refused, so no request can name a path or address."""
    if not (opening := _DATA_URL.match(url)):
        raise InputError(
            'image must be a data: URL, like "data:image/jpeg;base64,...". The server reads no '
            "path, and fetches no address."
        )
    text = unquote(url[opening.end() :]).translate(_BASE64).rstrip("=")
    try:
        return named(base64.b64decode(text + "=" * (-len(text) % 4), validate=True))
    except ValueError:
        raise InputError("image is not valid base64. Encode the file's bytes again.") from None


def named(content: bytes) -> io.BytesIO:
    """The bytes as a stream with a name, which error messages use."""
    stream = io.BytesIO(content)
    stream.name = "the image"
    return stream


async def picture_response(picture: Path | io.BytesIO, longest_side: int) -> Response:
    content = await asyncio.wrap_future(_DECODERS.submit(_as_jpeg, picture, longest_side))
    return Response(content, media_type="image/jpeg")


def _as_jpeg(picture: Path | io.BytesIO, longest_side: int) -> bytes:
    """The picture as the translator sees it, scaled down, in JPEG and with no metadata."""
    photo, stream = _decoded(picture, longest_side), io.BytesIO()
    photo.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    photo.save(stream, "JPEG", quality=88)
    return stream.getvalue()


def _decoded(picture: Path | io.BytesIO, longest_side: int) -> Image.Image:
    """Opens a picture. A JPEG is decoded at a fraction of its size, which is much faster."""
    with suppress(Exception), Image.open(picture, formats=["JPEG"]) as jpeg:
        jpeg.draft(None, (longest_side, longest_side))
        return as_photo(jpeg)
    return as_photo(picture)
