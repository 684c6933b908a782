"""Flickr8k's and Flickr30K's token files: ``name#n``, a tab, and the caption."""

import re

from fairseq_mmt.captions.formats.columns import PICTURE_ENDING
from fairseq_mmt.captions.formats.lines import LineFile
from fairseq_mmt.captions.formats.records import CaptionRecord, Change, one_line
from fairseq_mmt.captions.formats.table import is_picture_cell

# With no tab, only a picture's name and its number together tell such a line from a sentence.
_OPENINGS = (
    r"(?P<name>[^\t]+?)(?P<number>#\d+) *(?:\t|$)\s*",
    rf"(?P<name>[^\t]+?{PICTURE_ENDING})(?P<number>) *(?:\t|$)\s*",
    rf"(?P<name>[^\t]+?{PICTURE_ENDING}(?:\.\d+)?)(?P<number>#\d+) *[ ,;|] *",
)
_TOO_WIDE = "the line has over two columns. Add a first row that names them."
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def _opening(line: str) -> re.Match[str] | None:
    matches = (re.match(pattern, line[:5000], re.I) for pattern in _OPENINGS)
    return min(filter(None, matches), key=lambda match: match.end("number"), default=None)


def is_token_line(line: str) -> bool:
    match = _opening(line := line.strip())
    if not match or ("\t" not in match[0] and " " in match["name"]):
        return False
    if not match["number"] and "\t" in line[match.end() :]:
        return False  # a table with no header
    if is_picture_cell(line[match.end() :]) and not is_picture_cell(match["name"]):
        return False  # "Room #1" is the caption
    return match.end() < len(line) or bool(re.search(rf"{PICTURE_ENDING}#", match[0], re.I))


class TokenFile(LineFile):
    kind, has_room, has_other_rows = "tokens", False, True
    caption_key, picture_key = "caption", "file_name"
    blank_error = None

    def _read(self, record: CaptionRecord) -> CaptionRecord:
        if not (match := _opening(record.text)):
            error = "this line names no picture. Write name#0, a tab, and the caption."
            return record._replace(fields={"line": record.text}, error=error)
        caption = record.text[match.end() :]
        if '""' in caption and _QUOTED.fullmatch(caption):  # as a spreadsheet saves it
            caption = caption[1:-1].replace('""', '"')
        fields = {"file_name": match["name"], "number": match["number"][1:], "caption": caption}
        opening = match[0] if caption else f"{match[0]}\t"
        fault = _TOO_WIDE if "\t" in caption else None
        return record._replace(fields=fields, text=opening, error=fault)

    def _line(self, change: Change) -> str:
        translation = one_line(change.replaced.get("caption", "")).replace("\t", " ")
        return change.record.text + translation * ("caption" in change.record.fields)
