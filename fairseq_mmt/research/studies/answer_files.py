"""Finds raters' answer files in folders, whatever a mail program has named them."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.errors import warn
from fairseq_mmt.research.studies.forms import CONTROLS_PAGE, FORMS

# How a file of answers begins, perhaps after a byte order mark, or with its keys sorted.
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:format_version|answers)"')


def answer_files(paths: Sequence[Path], key: Path) -> list[Path]:
    """The files among ``paths``, and the answers in its folders. A warning names all else there.

    A subfolder is not read, since it may hold answers that were put aside.
    """
    of_study = {path.resolve() for path in (key, key.parent / FORMS, key.parent / CONTROLS_PAGE)}
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            files += [path] if path.resolve() != key.resolve() else []
            continue
        entries = [entry for entry in sorted(path.glob("[!.]*")) if entry.resolve() not in of_study]
        files += filter(_holds_answers, entries)
        if others := sorted(entry.name for entry in set(entries).difference(files)):
            warn(f"in {path}, these are no answer files and are not counted: {', '.join(others)}")
    return files


def _holds_answers(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name.lower().endswith((".json", ".json.gz")):
        return True
    with path.open("rb") as stream:
        return bool(_OPENING.match(stream.read(256)))
