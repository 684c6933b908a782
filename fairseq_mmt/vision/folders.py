"""Finds photographs by name in one or more folders."""

import filecmp
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError, first_few

# COCO 2017 holds the photographs of 2014 under their numbers alone.
_COCO_PREFIX = re.compile(r"^coco_(train|val|test)201[45]_(?=[0-9]{12}\.)")


def _folded(name: str) -> str:
    """A name without its letter case and form of accents, which change between systems."""
    return _COCO_PREFIX.sub("", unicodedata.normalize("NFC", name).casefold())


class PhotoFolders:
    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Name the photographs' with --images.")
        self.folders = list(folders)
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._paths: dict[str, Path | None] = {}

    def __str__(self) -> str:
        return ", ".join(map(str, self.folders))

    def find(self, name: str) -> Path | None:
        if name not in self._paths:
            relative = name.replace("\\", "/")
            paths = [path for folder in self.folders for path in self._matches(folder / relative)]
            for other in paths[1:]:
                if not filecmp.cmp(paths[0], other, shallow=False):
                    raise InputError(
                        f"{name} could be {paths[0]} or {other}, and they differ. Remove one."
                    )
            self._paths[name] = paths[0] if paths else None
        return self._paths[name]

    def require(self, names: Iterable[str | None], fix: str) -> None:
        distinct = list(dict.fromkeys(name for name in names if name))
        if missing := [name for name in distinct if self.find(name) is None]:
            raise InputError(
                f"{len(missing):,} of {len(distinct):,} photographs are not in {self} "
                f"({first_few(missing)}). {fix}"
            )

    def _matches(self, path: Path) -> list[Path]:
        folder = path.parent
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for entry in os.listdir(folder) if folder.is_dir() else ():
                listing.setdefault(_folded(entry), []).append(entry)
        entries = self._listings[folder].get(_folded(path.name), [])
        return [path] if path.name in entries else [folder / entry for entry in entries]
