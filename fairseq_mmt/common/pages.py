"""HTML files that hold everything they show, and load nothing."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Sequence
from importlib.resources import files

from PIL import Image


def html_page(
    title: str, package: str, name: str, data: object, lang: str = "en", parts: Sequence[str] = ()
) -> str:
    """``name.js`` of ``package`` builds the page from ``data``, and writes text only as text.

    ``parts`` name more of the package's scripts, which run before it.
    """
    shared, specific = files("fairseq_mmt.common"), files(package)
    scripts = [shared / "page.js", *(specific / f"{part}.js" for part in (*parts, name))]
    script, style = (
        "\n".join(path.read_text("utf-8") for path in paths)
        for paths in (scripts, [shared / "page.css", specific / f"{name}.css"])
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}'"
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="{html.escape(lang)}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{html.escape(title)}</title>
<style>{style}</style>
<main></main>
<noscript>This page needs JavaScript. Save the file, and open it in a web browser.</noscript>
<script type="application/json" id="data">{payload}</script>
<script>{script}</script>
</html>
"""


def picture_url(photo: Image.Image, longest_side: int, size: tuple[int, int] | None = None) -> str:
    """A small JPEG as a data URL, with no metadata. ``size`` restores a squashed photo's shape."""
    width, height = size or photo.size
    scale = min(longest_side, max(width, height, *photo.size)) / max(width, height)
    small = photo.resize((max(1, round(width * scale)), max(1, round(height * scale))))
    small.info.clear()
    stream = io.BytesIO()
    small.save(stream, "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()
