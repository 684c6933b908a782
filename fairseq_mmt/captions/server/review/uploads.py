"""Keeps the files that the page sends, each inside its review's folder."""

import filecmp
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from starlette.exceptions import HTTPException

from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.server import limits
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import write_errors_named
from fairseq_mmt.common.temporaries import temporary_name

_MAX_DEPTH, _MAX_NAME_BYTES = 20, 255


def is_nearly_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < limits.SPARE_DISK_BYTES


def inside(name: str) -> PurePosixPath:
    """The name as a path, refused if it could leave the uploads. Those hold no links."""
    path = PurePosixPath(name)
    is_too_long = any(len(part.encode(errors="replace")) > _MAX_NAME_BYTES for part in path.parts)
    if path.is_absolute() or ".." in path.parts or "\\" in name or "\0" in name:
        raise InputError(f"{name!r:.200} is no path within the uploaded files. Rename it.")
    if is_too_long or len(path.parts) > _MAX_DEPTH:
        raise InputError(f"{name!r:.200} is too long a path. Shorten it.")
    return path


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _sizes(self) -> dict[Path, int]:
        paths = (self._folder / name for name in files_in(self._folder, with_hidden=True))
        return {path: path.stat().st_size for path in paths}

    @cached_property
    def _total(self) -> int:
        return sum(self._sizes.values())

    async def receive(self, name: str, blocks: AsyncIterator[bytes]) -> None:
        """Stores one uploaded file, whole or not at all."""
        path = self._folder / inside(name)
        if path == self._folder or path.is_dir() or any(p in self._sizes for p in path.parents):
            raise InputError(f"{name!r:.200} is both a file and a folder. Rename one.")
        partial, size = temporary_name(self._folder), 0
        try:
            with write_errors_named(path), partial.open("wb") as stream:
                self._check_room(path, size)
                async for block in blocks:
                    self._check_room(path, size := size + len(block))
                    stream.write(block)
            # The same picture keeps its date, and so its translations.
            if not path.exists() or not filecmp.cmp(partial, path, shallow=False):
                self._total += size - self._sizes.get(path, 0)
                self._sizes[path] = size
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def remove(self, names: Iterable[PurePosixPath]) -> None:
        """Deletes the files, and the folders that they leave empty."""
        for name in names:
            path = self._folder / name
            self._total -= self._sizes.pop(path, 0)
            path.unlink(missing_ok=True)
            with suppress(OSError):  # at the first that is not empty
                for folder in name.parents[:-1]:
                    (self._folder / folder).rmdir()

    def _check_room(self, path: Path, size: int) -> None:
        count = len(self._sizes) + (path not in self._sizes)
        total = self._total - self._sizes.get(path, 0) + size
        if count > limits.REVIEW_FILES or total > limits.REVIEW_BYTES:
            raise HTTPException(
                413,
                f"a review takes {limits.REVIEW_FILES:,} files, and {limits.REVIEW_BYTES >> 30} "
                "GiB in all. Send fewer, or scale the pictures down.",
            )
        if is_nearly_full(self._folder):
            raise HTTPException(413, "the server's disk is nearly full. Delete an old review.")
