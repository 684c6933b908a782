"""Draws a sentence's boxes on its photograph, with the linked words in matching colours."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.text.moses import unescape

_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc3399", "#8a6d00", "#6a3dcc", "#00838f", "#b71c1c")
_WIDTH, _MARGIN, _LINE = 560, 8, 24


def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's, because Pillow's own has no umlauts or accents."""
    from matplotlib import get_data_path  # which complains of a read-only home folder

    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


def draw_links(photo: Image.Image, sentence: Sentence) -> Image.Image:
    """The photograph gets back the proportions of its boxes' picture. Heads are underlined."""
    size = sentence.size or photo.size
    scale = _WIDTH / max(size)
    shown = (max(1, round(size[0] * scale)), max(1, round(size[1] * scale)))
    font, small = _font(16), _font(13)
    words = [unescape(word) for word in sentence.words]
    x, y = float(_MARGIN), shown[1] + _MARGIN
    places = []
    for word in words:
        if x > _MARGIN and x + font.getlength(word) > _WIDTH - _MARGIN:
            x, y = _MARGIN, y + _LINE
        places.append((x, y))
        x += font.getlength(word + " ") + 1
    canvas = Image.new("RGB", (_WIDTH, y + _LINE + _MARGIN), "white")
    canvas.paste(photo.resize(shown))
    pen = ImageDraw.Draw(canvas)

    phrases = list(dict.fromkeys(region.tokens for region in sentence.regions))
    word_colours: dict[int, str] = {}
    for region in sentence.regions:
        colour = _COLOURS[phrases.index(region.tokens) % len(_COLOURS)]
        word_colours = dict.fromkeys(region.tokens, colour) | word_colours
        box = region.box.scaled(size, shown)
        pen.rectangle(box, outline=colour, width=3)
        pairs = [
            (words[at].strip(".,;:!?"), label) for at, label in region.labels_by_head().items()
        ]
        captions = [": ".join(filter(None, pair)) for pair in pairs or [("", region.label)]]
        for row, caption in enumerate(filter(None, captions)):
            x = min(box.x0 + 3, _WIDTH - small.getlength(caption) - 3)
            corner = (x, box.y0 + 1 + row * (_LINE - 4))
            left, top, right, bottom = pen.textbbox(corner, caption, small)
            pen.rectangle((left - 3, top - 3, right + 3, bottom + 2), fill=colour)
            pen.text(corner, caption, "white", small)
    all_heads = {head for region in sentence.regions for head in region.heads}
    for position, (word, (x, y)) in enumerate(zip(words, places, strict=True)):
        colour = word_colours.get(position, "black")
        pen.text((x, y), word, colour, font)
        if position in all_heads:
            pen.line((x, y + 20, x + font.getlength(word), y + 20), colour, 2)
    return canvas


def save_drawing(drawing: Image.Image, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"--draw must name a .png, .jpg or .webp file, but is {path}.")
    with replacing(path) as temporary:
        drawing.save(temporary)
