"""Stores translations in XMP beside their captions, in copies of the pictures or in sidecars."""

import base64
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from fairseq_mmt.captions.formats.embedded import XMP_GROUPS, tag_text, xmp_sidecars
from fairseq_mmt.captions.formats.folders import Contents, Described, Folder, WrittenFolder, counted
from fairseq_mmt.captions.formats.records import CaptionFile, Change, Correction, Writer, xml_text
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
        pictures = [described.picture for described in folder.described]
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
        sidecar = self._sidecars.get(picture)
        is_its_alone = sidecar and contents.pictures_of(sidecar) == [picture]
        return sidecar if sidecar and is_its_alone else contents.sidecar_name(picture, ".xmp")

    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        path.mkdir(exist_ok=True)
        pending = zip(self._folder.described, self._names, changes, strict=True)
        displaced, unchanged = list[str](), list[str]()
        while batch := list(islice(pending, _FILES_A_CALL)):
            origins = [self._folder.root / self._origin(source) for source, _, _ in batch]
            old_tags = read_tags(origins, "-b", "-XMP", *self._options)
            new_tags: dict[Path, dict[str, str]] = {}
            for (source, name, change), origin, tags in zip(batch, origins, old_tags, strict=True):
                self._start(path / name, origin, str(tags.get("XMP", "")))
                text, tag = change.replaced["caption"], f"{XMP_GROUPS[source.field]}:{source.field}"
                if text and text == source.caption and not isinstance(text, Correction):
                    unchanged.append(name)  # such as one in a third language
                elif translation := xml_text(text):
                    # Programs show the default language, which would become the translation.
                    file_tags = new_tags[path / name] = {}
                    if not tags.get(source.field):
                        file_tags[f"{tag}-x-default"] = xml_text(source.caption)
                    file_tags[f"{tag}-{self._language}"] = translation
                    earlier = self._translation(tags, source.field)
                    displaced += [name] * (earlier not in ("", translation))
            try:
                write_tags(new_tags)
            except InputError as error:
                reason = str(error).replace(str(path.absolute()), self._folder.name)
                fix = "Mend that file." if self._as_sidecars else "Pass --embed sidecar."
                raise InputError(f"ExifTool cannot write a caption: {reason}. {fix}") from None
        for names, remark in (
            (displaced, f'only the originals keep the caption in "{self._language}" that they had'),
            (unchanged, f'captions that came back unchanged are not stored as "{self._language}"'),
        ):
            if names:
                warn(f"{remark}: {counted(names)}.")

    def _origin(self, described: Described) -> str:
        picture = described.picture
        return self._sidecars.get(picture, picture) if self._as_sidecars else picture

    def _start(self, file: Path, origin: Path, packet: str) -> None:
        """Makes the file to be tagged. A sidecar gets all the XMP, as editors read only one."""
        file.parent.mkdir(parents=True, exist_ok=True)
        if not self._as_sidecars or origin.suffix.lower() == ".xmp":
            shutil.copyfile(origin, file)
        elif packet.startswith("base64:"):
            file.write_bytes(base64.b64decode(packet.removeprefix("base64:")).rstrip(b"\0"))
        else:
            file.write_bytes((packet or _EMPTY_XMP).encode())

    def _translation(self, tags: Mapping[str, object], field: str) -> str:
        wanted = f"{field}-{self._language}".lower()
        return next((tag_text(text) for tag, text in tags.items() if tag.lower() == wanted), "")

    def reopened(self, path: Path) -> CaptionFile:
        pairs = zip(self._names, self._folder.described, strict=True)
        fields = {path / name: described.field for name, described in pairs}

        def translations(paths: list[Path]) -> Iterator[str]:
            for file, tags in zip(paths, read_tags(paths, *self._options), strict=True):
                yield self._translation(tags, fields[file])

        return _Embedded(path, self._names, translations)


class _Embedded(WrittenFolder):
    def surroundings(self) -> str:
        """A hash of every file, since any other tag or the picture itself may have changed."""
        return Folder(self.root, []).surroundings()
