"""Converts the Visual Genome translation sets (Parida et al. 2019) to our own-corpus form."""

import re
from pathlib import Path

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.common.sentence_json import to_json

_COLUMNS = "id, x, y, width, height, English and the translation"


def convert_visual_genome(path: Path, prefix: str, target_lang: str) -> str:
    """Writes the files and returns a summary. All words link to the box, and none is a head."""
    sentences, targets, boxless = [], [], 0
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        if len(cells) not in (6, 7):
            raise InputError(
                f"{place}: there are {len(cells)} columns, and it needs {_COLUMNS}, parted by tabs."
            )
        has_numbers = all(c.removeprefix("-").isdecimal() and len(c) < 7 for c in cells[1:5])
        if not (cells[0] and has_numbers):
            if number == 1 and not any(character.isdigit() for character in "".join(cells)):
                continue  # the columns' names
            raise InputError(f"{place}: an id and four whole numbers must come first.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cells[0], re.IGNORECASE):
            raise InputError(
                f"{place}: a spreadsheet has rounded the id to {cells[0]}. Save that column as "
                "text."
            )
        x, y, width, height = map(int, cells[1:5])
        words, box = tuple(cells[5].split()), Box(max(x, 0), max(y, 0), x + width, y + height)
        if not words:
            raise InputError(f"{place}: the English sentence is empty. Remove the line.")
        is_box = box.x1 > box.x0 and box.y1 > box.y0 and max(box) > 1
        boxless += not is_box
        regions = (Region(box, tokens=tuple(range(len(words)))),) if is_box else ()
        image = cells[0] if "." in cells[0] else f"{cells[0]}.jpg"
        sentences.append(Sentence(words, image, None, regions))
        targets.append(" ".join(cells[6].split()) if len(cells) == 7 else "")
    if not sentences:
        raise InputError(f"{path} is empty. It needs {_COLUMNS}.")
    if any(targets) and not all(targets):
        raise InputError(
            f"{path}: sentence {targets.index('') + 1} has no translation, and others have. Add it."
        )
    if boxless:
        warn(f"{boxless:,} boxes in {path} are empty, so their sentences get no region")
    files = {
        "en": [" ".join(sentence.words) for sentence in sentences],
        "jsonl": [*map(to_json, sentences)],
    }
    if any(targets):
        files[target_lang] = targets
    outputs = {Path(f"{prefix}.{suffix}"): lines for suffix, lines in files.items()}
    if taken := [output for output in outputs if output.exists()]:
        raise InputError(f"{taken[0]} exists. Choose another --prefix, or remove it.")
    for output, lines in outputs.items():
        write_lines(output, lines)
    return f"wrote {len(sentences):,} sentences to {', '.join(map(str, outputs))}"
