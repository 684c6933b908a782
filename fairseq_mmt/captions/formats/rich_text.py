"""Reads a cell whose parts are raised, lowered or struck out, which changes what it says.

Without its formats, "$40" with a footnote mark 1 would be "$401".
"""

from itertools import groupby

from lxml.etree import _Element as Element
from openpyxl.utils.escape import unescape

_SMALL = {
    "superscript": str.maketrans(
        "0123456789+-−=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ",
    ),
    "subscript": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}
_SIGNS = {"TM": "™", "SM": "℠"}
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "e", "er", "re", "ème")
_STRUCK = "struck"


def formatted_text(string: Element) -> str | None:
    """The text of a workbook's ``si`` or ``is`` element. None if no format changes it.

    Raised and lowered parts become Unicode's small characters, and struck ones ``~~Markdown~~``.
    """
    runs: list[tuple[str | None, str]] = [(None, string.findtext("{*}t", ""))]
    runs += [(_format_of(run), run.findtext("{*}t", "")) for run in string.iterfind("{*}r")]
    if len({style for style, text in runs if text.strip()}) < 2:
        return None
    parts = [""]
    for style, alike in groupby((run for run in runs if run[1]), lambda run: run[0]):
        text = unescape("".join(text for _, text in alike))
        words = text.strip()
        is_ordinal = parts[-1][-1:].isdigit() and words.lower() in _ORDINAL_ENDINGS
        if style == _STRUCK and words:
            text = " " * parts[-1][-1:].isalnum() + text.replace(words, f"~~{words}~~", 1)
        elif style in _SMALL and not is_ordinal:
            text = text.replace(words, _SIGNS.get(words) or words.translate(_SMALL[style]), 1)
        if parts[-1].endswith("~~") and text[0] not in " \n.,;:!?)":
            text = f" {text}"
        parts.append(text)
    return "".join(parts)


def _format_of(run: Element) -> str | None:
    strike, position = run.find("{*}rPr/{*}strike"), run.find("{*}rPr/{*}vertAlign")
    if strike is not None and strike.get("val") not in ("0", "false"):
        return _STRUCK
    return position.get("val") if position is not None and position.get("val") in _SMALL else None
