"""Tells which of the uploaded files hold the captions, and where the pictures are."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import PICTURE_NAME
from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.formats.json_documents import JSON_LINES
from fairseq_mmt.captions.formats.opening import TABLES, WORKBOOKS
from fairseq_mmt.captions.server.review.description import Choices, Description
from fairseq_mmt.captions.server.review.uploads import inside
from fairseq_mmt.common.errors import InputError

_LISTS = (*TABLES, *WORKBOOKS, *JSON_LINES, ".json", ".parquet", ".txt", ".token", ".gz")
_LISTS_TO_CONVERT = (".xls", ".ods", ".numbers")  # reading one says how


def is_picture(path: PurePosixPath) -> bool:
    return bool(PICTURE_NAME.fullmatch(path.suffix))


class Contents(NamedTuple):
    """What the uploads hold, as paths relative to them."""

    inputs: list[str]
    folders: list[str]  # that hold pictures, or such folders
    likely_input: str | None
    tables: list[str]  # the files that list captions, in any form

    @classmethod
    def of(cls, uploads: Path) -> "Contents":
        return cls.among(map(PurePosixPath, files_in(uploads)))

    @classmethod
    def among(cls, paths: Iterable[PurePosixPath]) -> "Contents":
        files = sorted(paths, key=str)
        pictures = {*filter(is_picture, files)}
        stems = pictures | {path.with_suffix("") for path in pictures}
        sidecars = {p for p in files if p.suffix.lower() == ".txt" and p.with_suffix("") in stems}
        endings = _LISTS + _LISTS_TO_CONVERT
        tables = [path for path in files if path.suffix.lower() in endings and path not in sidecars]
        inputs = [str(path) for path in tables or (() if pictures else files)]
        whole = [os.path.commonpath([path.parent for path in pictures]) or "."] if pictures else []
        likely = inputs + whole * bool(sidecars or not inputs)
        folders = sorted({str(folder) for path in pictures for folder in path.parents})
        likely_input = likely[0] if len(likely) == 1 else None
        return cls(inputs + whole, folders, likely_input, [*map(str, tables)])

    def described(self, choices: Choices) -> Description:
        """The review's description. It names no input if several may be it and none was chosen."""
        name = choices.input or self.likely_input
        for path in filter(None, (name, choices.images)):
            inside(path)
        if name and name not in (*self.inputs, *self.folders):
            raise InputError(f"{name!r:.200} is not among the uploaded files. Add it.")
        title = "New review" if name is None else "Pictures" if name == "." else name
        return Description(name=title, choices=choices.model_copy(update={"input": name}))

    def only_folder(self) -> str | None:
        """The folder that holds all the pictures, if there is just one."""
        deepest = max(self.folders, key=lambda name: len(PurePosixPath(name).parts), default="")
        chain = {deepest, *map(str, PurePosixPath(deepest).parents)}
        return deepest if {*self.folders} == chain else None
