"""A folder of pictures with a text file for each. Its translations are such a folder too."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import PICTURE_NAME, caseless
from fairseq_mmt.captions.formats.pictures import outside_fault
from fairseq_mmt.captions.formats.records import CaptionFile, CaptionRecord, Change, Tell
from fairseq_mmt.common.errors import InputError, first_few, warn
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


class Described(NamedTuple):
    """A picture and its caption. File names are relative to the folder."""

    picture: str
    source: str  # the file that holds the caption
    text_file: str  # the file that its translation goes into
    caption: str = ""
    error: str | None = None
    field: str = DESCRIPTION  # the XMP field that its translation is embedded in


def files_in(root: Path, with_hidden: bool = False) -> list[str]:
    """The sorted relative names of all files under ``root``, leaving out jobs' outputs."""
    names: list[str] = []
    for folder, inner, files in os.walk(root, onerror=_raise):
        if not with_hidden:
            inner[:] = [name for name in inner if name[0] != "." and not _is_output(folder, name)]
        start = Path(folder).relative_to(root)
        names += [(start / name).as_posix() for name in files if with_hidden or name[0] != "."]
        if len(names) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files. Name a folder inside it.")
    return sorted(names)


def _is_output(parent: str, name: str) -> bool:
    """Whether a job wrote this folder, or kept it as the copy of an earlier output."""
    return hidden_beside(Path(parent, re.sub(r"\.old-\d+", "", name)), "written").exists()


def _raise(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}. Check its permissions.")


class Contents:
    """The files of a folder, and which of them belong together."""

    def __init__(self, root: Path, confined: bool, tell: Tell = warn) -> None:
        self.tell = tell
        self.root, self._confined, self.names = root, confined, files_in(root)
        self.pictures = [name for name in self.names if PICTURE_NAME.search(name)]
        self._by_stem = defaultdict[str, list[str]](list)
        for name in self.pictures:
            self._by_stem[caseless(name)].append(name)
            self._by_stem[caseless(os.path.splitext(name)[0])].append(name)

    def pictures_of(self, sidecar: str) -> list[str]:
        """The pictures of a sidecar: ``seal.txt`` and ``seal.jpg.txt`` fit ``seal.JPG``."""
        stem = os.path.splitext(sidecar)[0]
        alike = self._by_stem.get(caseless(stem), [])
        return [name for name in alike if stem in (name, os.path.splitext(name)[0])] or alike

    def unread(self) -> list[str]:
        """Raw files, videos and the like, unless a readable picture has the same name."""
        return [name for name in self.names if _UNREAD.search(name) and not self.pictures_of(name)]

    def sidecar_name(self, picture: str, ending: str) -> str:
        stem = os.path.splitext(picture)[0]
        return (stem if len(self._by_stem[caseless(stem)]) == 1 else picture) + ending

    def fault(self, name: str) -> str | None:
        """Why this file must not be read."""
        if self._confined and (fault := outside_fault(name, self.root / name, self.root)):
            return fault
        return None if (self.root / name).is_file() else f"{name} is not a file. Remove it."


def counted(names: list[str]) -> str:
    return first_few(names) + (f" ({len(names):,} in all)" if len(names) > 3 else "")


def read_text_files(contents: Contents) -> list[Described]:
    names = [name for name in contents.names if name.lower().endswith((".txt", ".caption"))]
    described = [_described(contents, name) for name in names if contents.pictures_of(name)]
    if described and (lone := [name for name in names if not contents.pictures_of(name)]):
        contents.tell(f"{contents.root}: text files with no picture are left out: {counted(lone)}.")
    return described


def _described(contents: Contents, name: str) -> Described:
    first, *others = contents.pictures_of(name)
    described = Described(first, name, name)
    if others:
        error = f"it could describe {first} or {others[0]}. Name it like {first}.txt."
        return described._replace(error=error)
    if fault := contents.fault(name):
        return described._replace(error=fault)
    try:
        return described._replace(caption=_read_caption(contents.root / name))
    except (InputError, OSError) as error:
        return described._replace(error=str(error))


def _read_caption(path: Path) -> str:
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
        for number, described in enumerate(self.described, 1):
            fields = {"image": described.picture, "caption": described.caption}
            yield CaptionRecord(number, described.source, fields, described.error)

    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        path.mkdir(exist_ok=True)
        for described, change in zip(self.described, changes, strict=True):
            text, file = change.replaced["caption"], path / described.text_file
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(f"{text}\n".encode(errors="backslashreplace") if text else b"")

    def reopened(self, path: Path) -> CaptionFile:
        names = [described.text_file for described in self.described]
        return WrittenFolder(path, names, lambda paths: map(_read_caption, paths))

    def surroundings(self) -> str:
        sources = {described.source for described in self.described}
        others = [name for name in files_in(self.root, with_hidden=True) if name not in sources]
        others = [name for name in others if os.path.basename(name) != ".DS_Store"]
        return fingerprint([(name, file_fingerprint(self.root / name)) for name in others])


class WrittenFolder(Folder):
    """An output folder. ``read`` gives the translation in each of the named files."""

    def __init__(
        self, root: Path, names: Sequence[str], read: Callable[[list[Path]], Iterable[str]]
    ) -> None:
        names = [name for name in names if (root / name).is_file()]
        pairs = zip(names, read([root / name for name in names]), strict=True)
        super().__init__(root, [Described(name, name, name, text) for name, text in pairs])
