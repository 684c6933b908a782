"""Tells the files that we made in a data-bin from those that its user put there."""

import re
from collections.abc import Iterator
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin

# What no manifest lists: itself, work in progress, and parts that a kill kept out of it.
_UNLISTED = re.compile(
    rf"{FOLDER}/(manifest\.json|\.\w+\.lock|.*[-.][0-9a-f]{{16}}([./].*)?|vectors/[0-9a-f]{{16}}\..*)"
    r"|(.*/)?\.(partial-.*|DS_Store)"
)
# In place of a manifest that cannot be read.
_USUAL = re.compile(
    rf"dict\.\w+\.txt|.+\.\w+-\w+\.\w+\.(bin|idx)|{FOLDER}/.*\.(txt|json|npy|model)"
)


def foreign_files(folder: Path) -> Iterator[Path]:
    try:
        manifest = DataBin.open(folder).manifest
        listed = {*manifest.files, *manifest.files_of_parts()}
    except InputError:
        listed = None
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        is_ours = _USUAL.fullmatch(name) if listed is None else name in listed
        if not is_ours and not _UNLISTED.fullmatch(name) and (path.is_symlink() or path.is_file()):
            yield path
