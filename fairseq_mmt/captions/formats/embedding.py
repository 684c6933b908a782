"""Writes translations as another language of their field of XMP, in copies or in sidecars."""

import base64
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from fairseq_mmt.captions.formats.embedded import XMP_GROUPS, tag_text, xmp_sidecars
from fairseq_mmt.captions.formats.folders import Contents, Described, Folder, WrittenFolder
from fairseq_mmt.captions.formats.records import (
    Added,
    CaptionFile,
    Change,
    Correction,
    Writer,
    xml_text,
)
from fairseq_mmt.captions.formats.sidecars import counted
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.exiftool import read_tags, write_tags

_FILES_A_CALL = 16  # whose captions must fit on one command line
_EMPTY_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>\n'
)


class Embedding(Writer):
    has_room = False

    def __init__(self, folder: Folder, as_sidecars: bool, language: str) -> None:
        self.kind = "xmp" if as_sidecars else "copies"
        self._folder, self._as_sidecars = folder, as_sidecars
        self._language = language.replace("_", "-")
        self._options = [
            f"-{group}:{field}{end}"
            for field, group in XMP_GROUPS.items()
            for end in ("", f"-{self._language}")
        ]
        contents = Contents(folder.root, confined=False)
        self._sidecars = xmp_sidecars(contents)
        pictures = [each.picture for each in folder.described]
        self._names = [self._sidecar_name(contents, p) if as_sidecars else p for p in pictures]
        for picture, count in Counter(pictures).items():
            if fault := contents.fault(picture):
                raise InputError(f"{folder.name}: {fault}")
            if count > 1:
                raise InputError(
                    f"{picture} has two text files, and holds one caption. Remove one."
                )
            if picture.lower().endswith(".bmp") and not as_sidecars:
                raise InputError(f"{picture} cannot hold a caption. Pass --embed sidecar.")

    def _sidecar_name(self, contents: Contents, picture: str) -> str:
        own = self._sidecars.get(picture)
        is_its_alone = own and contents.pictures_of(own) == [picture]
        return own if own and is_its_alone else contents.sidecar_name(picture, ".xmp")

    def write(self, changes: Iterable[Change], added: Sequence[Added], path: Path) -> None:
        path.mkdir(exist_ok=True)
        coming = zip(self._folder.described, self._names, changes, strict=True)
        displaced, unchanged = list[str](), list[str]()
        while some := list(islice(coming, _FILES_A_CALL)):
            origins = [self._folder.root / self._origin(each) for each, _, _ in some]
            found = read_tags(origins, "-b", "-XMP", *self._options)
            new_tags: dict[Path, dict[str, str]] = {}
            for (each, name, change), origin, tags in zip(some, origins, found, strict=True):
                self._start(path / name, origin, tags.get("XMP", ""))
                text, tag = change.replaced["caption"], f"{XMP_GROUPS[each.field]}:{each.field}"
                if text and text == each.caption and not isinstance(text, Correction):
                    unchanged.append(name)  # such as one in a third language
                elif translation := xml_text(text):
                    # Programs show the default language, which would become the translation.
                    own = new_tags[path / name] = {}
                    if not tags.get(each.field):
                        own[f"{tag}-x-default"] = xml_text(each.caption)
                    own[f"{tag}-{self._language}"] = translation
                    earlier = self._translation(tags, each.field)
                    displaced += [name] * (earlier not in ("", translation))
            try:
                write_tags(new_tags)
            except InputError as error:
                reason = str(error).replace(str(path.absolute()), self._folder.name)
                fix = "Mend that file." if self._as_sidecars else "Pass --embed sidecar."
                raise InputError(f"ExifTool cannot write a caption: {reason}. {fix}") from None
        if displaced:
            warn(
                f'only the originals keep the caption in "{self._language}" that they had: '
                f"{counted(displaced)}."
            )
        if unchanged:
            warn(
                f'captions that came back unchanged are not stored as "{self._language}": '
                f"{counted(unchanged)}."
            )

    def _origin(self, described: Described) -> str:
        picture = described.picture
        return self._sidecars.get(picture, picture) if self._as_sidecars else picture

    def _start(self, file: Path, origin: Path, packet: str) -> None:
        """A sidecar has all of its picture's XMP, since an editor reads one or the other."""
        file.parent.mkdir(parents=True, exist_ok=True)
        if not self._as_sidecars or origin.suffix.lower() == ".xmp":
            shutil.copyfile(origin, file)
        elif packet.startswith("base64:"):
            file.write_bytes(base64.b64decode(packet.removeprefix("base64:")).rstrip(b"\0"))
        else:
            file.write_bytes((packet or _EMPTY_XMP).encode())

    def _translation(self, tags: dict[str, object], field: str) -> str:
        wanted = f"{field}-{self._language}".lower()
        return next((tag_text(text) for tag, text in tags.items() if tag.lower() == wanted), "")

    def reopened(self, path: Path) -> CaptionFile:
        pairs = zip(self._names, self._folder.described, strict=True)
        fields = {path / name: described.field for name, described in pairs}

        def translations(paths: list[Path]) -> Iterator[str]:
            return map(
                self._translation, read_tags(paths, *self._options), map(fields.__getitem__, paths)
            )

        return _Embedded(path, self._names, translations)


class _Embedded(WrittenFolder):
    def surroundings(self) -> str:
        """Any other tag may have been changed too, and the picture itself."""
        return Folder(self.root, []).surroundings()
