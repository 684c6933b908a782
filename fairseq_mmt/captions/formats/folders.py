"""A folder of pictures. Its translations are a folder of text files, one for each picture."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.captions.formats.columns import PICTURE_ENDING
from fairseq_mmt.captions.formats.pictures import leads_outside, outside
from fairseq_mmt.captions.formats.records import Added, CaptionFile, CaptionRecord, Change
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import decode, file_fingerprint, fingerprint, split_lines
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.replacement import hidden_beside

MAX_FILES = 2_000_000
MAX_CAPTION_BYTES = 2**20
DESCRIPTION = "Description"
# Cameras' raw files, and others that may have a caption and that no translator can look at.
_UNREAD = re.compile(
    r"\.(?:3fr|arw|cr[23w]|dcr|dng|erf|iiq|kdc|mef|mos|mrw|nef|nrw|orf|pef|raf|raw|rw[2l]|sr[2fw]"
    r"|x3f|ps[bd]|xcf|jxl|jp2|exr|tga|svg|eps|ai|pdf|mp4|mov|xmp|tar)$",
    re.I,
)
_PICTURE = re.compile(rf"{PICTURE_ENDING}$", re.I)


class Described(NamedTuple):
    """Names are relative to the folder."""

    picture: str
    source: str  # the file that holds the caption
    text_file: str  # that its translation goes into
    caption: str = ""
    error: str | None = None
    field: str = DESCRIPTION  # of XMP, that its translation is embedded in


def files_in(root: Path, with_hidden: bool = False) -> list[str]:
    """Of its subfolders too, but for those that a job wrote."""
    names: list[str] = []
    for folder, inner, files in os.walk(root, onerror=_raise):
        if not with_hidden:
            inner[:] = [each for each in inner if each[0] != "." and not _is_output(folder, each)]
        start = Path(folder).relative_to(root)
        names += [(start / each).as_posix() for each in files if with_hidden or each[0] != "."]
        if len(names) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files. Name a folder inside it.")
    return sorted(names)


def _is_output(parent: str, name: str) -> bool:
    """Or the copy of an earlier one."""
    return hidden_beside(Path(parent, re.sub(r"\.old-\d+", "", name)), "written").exists()


def _raise(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}. Check its permissions.")


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()


class Contents:
    """The files of a folder, and which of them belong together."""

    def __init__(self, root: Path, confined: bool) -> None:
        self.root, self._confined, self.names = root, confined, files_in(root)
        self.pictures = [name for name in self.names if _PICTURE.search(name)]
        self._by_stem = defaultdict[str, list[str]](list)
        for name in self.pictures:
            self._by_stem[_folded(name)].append(name)
            self._by_stem[_folded(os.path.splitext(name)[0])].append(name)

    def pictures_of(self, sidecar: str) -> list[str]:
        """``seal.txt`` and ``seal.jpg.txt`` are both of ``seal.jpg``, in any letter case."""
        stem = os.path.splitext(sidecar)[0]
        found = self._by_stem.get(_folded(stem), [])
        return [each for each in found if stem in (each, os.path.splitext(each)[0])] or found

    def unread(self) -> list[str]:
        """Pictures of kinds that are not read, and sidecars, with no readable one of their name."""
        return [name for name in self.names if _UNREAD.search(name) and not self.pictures_of(name)]

    def sidecar_name(self, picture: str, ending: str) -> str:
        stem = os.path.splitext(picture)[0]
        return (stem if len(self._by_stem[_folded(stem)]) == 1 else picture) + ending

    def fault(self, name: str) -> str | None:
        """Why this file must not be read."""
        if self._confined and leads_outside(self.root / name, self.root):
            return outside(name)
        return None if (self.root / name).is_file() else f"{name} is not a file. Remove it."


def read_caption(path: Path) -> str:
    check_is_no_output(path)
    with path.open("rb") as stream:
        content = stream.read(MAX_CAPTION_BYTES + 1)
    if len(content) > MAX_CAPTION_BYTES:
        raise InputError(
            f"{path.name} holds over 1 MiB, which is the limit. Keep only the caption."
        )
    return "\n".join(split_lines(decode(content, path.name))).strip()


class Folder(CaptionFile):
    kind, has_room = "folder", False
    caption_key, picture_key = "caption", "image"

    def __init__(self, root: Path, described: Sequence[Described]) -> None:
        self.root, self.name, self.described = root, str(root), described

    def records(self) -> Iterator[CaptionRecord]:
        for number, each in enumerate(self.described, 1):
            fields = {"image": each.picture, "caption": each.caption}
            yield CaptionRecord(number, each.source, fields, each.error)

    def write(self, changes: Iterable[Change], added: Sequence[Added], path: Path) -> None:
        path.mkdir(exist_ok=True)
        for each, change in zip(self.described, changes, strict=True):
            text, file = change.replaced["caption"], path / each.text_file
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(f"{text}\n".encode(errors="backslashreplace") if text else b"")

    def reopened(self, path: Path) -> CaptionFile:
        names = [each.text_file for each in self.described]
        return WrittenFolder(path, names, lambda paths: map(read_caption, paths))

    def surroundings(self) -> str:
        own = {each.source for each in self.described}
        others = [name for name in files_in(self.root, with_hidden=True) if name not in own]
        others = [name for name in others if os.path.basename(name) != ".DS_Store"]
        return fingerprint([(name, file_fingerprint(self.root / name)) for name in others])


class WrittenFolder(Folder):
    """An output, of which these files hold translations."""

    def __init__(
        self, root: Path, names: Sequence[str], read: Callable[[list[Path]], Iterable[str]]
    ) -> None:
        names = [name for name in names if (root / name).is_file()]
        pairs = zip(names, read([root / name for name in names]), strict=True)
        super().__init__(root, [Described(name, name, name, text) for name, text in pairs])
