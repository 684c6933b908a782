"""Flickr30K Entities (Plummer et al. 2015): phrases, categories and boxes for a caption."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import decode, split_lines
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.sentence import Box, Region, Sentence, each_box_once, join_labels
from fairseq_mmt.common.sentence_json import checked_box
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import Alignment, letters

MAX_FILE_BYTES = 2**20
_OPENING = re.compile(r"\[/EN#\S*")
_PHRASE = re.compile(r"\[/EN#(\d+)/(\S+) ([^\]]*)\]")
_LABELS = {
    "people": "person",
    "bodyparts": "body part",
    "animals": "animal",
    "vehicles": "vehicle",
    "instruments": "instrument",
    "notvisual": "",
}
_SUFFIXES = {"sentences": ".txt", "annotations": ".xml"}
# Tokens that are split off a noun, and so never a phrase's head: "the man 's".
_CLITICS = {"'s", "'S"}


class Phrase(NamedTuple):
    chain: str
    label: str
    words: range


class Caption(NamedTuple):
    words: list[str]
    phrases: list[Phrase]


def parse_caption(line: str) -> Caption:
    words: list[str] = []
    phrases = []
    end = 0
    for match in _PHRASE.finditer(line):
        words += line[end : match.start()].split()
        start = len(words)
        words += match[3].split()
        phrases.append(Phrase(match[1], _label(match[2]), range(start, len(words))))
        end = match.end()
    return Caption(words + line[end:].split(), phrases)


@cache
def _label(types: str) -> str:
    return join_labels(_LABELS.get(name, name) for name in types.split("/"))


def parse_boxes(xml: bytes, name: str) -> tuple[tuple[int, int], dict[str, list[Box]]]:
    """The picture's size, and the boxes of each chain."""
    try:
        root = ElementTree.fromstring(xml)
        size = int(root.findtext("size/width", "")), int(root.findtext("size/height", ""))
        boxes: dict[str, list[Box]] = {}
        for entity in root.iter("object"):
            edges = entity.find("bndbox")
            if edges is None:
                continue
            x0, y0, x1, y1 = (int(edges.findtext(k, "")) for k in ("xmin", "ymin", "xmax", "ymax"))
            # The files count pixels from 1 and include the last one.
            box = checked_box(Box(x0 - 1, y0 - 1, x1, y1), size)
            for chain in entity.findall("name"):
                boxes.setdefault((chain.text or "").strip(), []).append(box)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{name} is damaged ({error}). Download Entities again.") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return size, boxes


@lru_cache(maxsize=2**16)
def _word_letters(word: str) -> str:
    return letters(unescape(word))


def _letters_by_word(words: Sequence[str]) -> list[str]:
    spelled = [_word_letters(word) for word in words]
    if "amp" in spelled:
        # Some lines were escaped before they were tokenised, and write & as "&amp; amp ;".
        for at in range(1, len(words) - 1):
            if words[at - 1] in ("&", "&amp;") and (words[at], words[at + 1]) == ("amp", ";"):
                spelled[at] = ""
    return spelled


class Entities:
    """The annotations, as the official zip or as a folder that holds it or its contents."""

    def __init__(self, path: Path) -> None:
        if (path / "annotations.zip").is_file() and not (path / "Sentences").is_dir():
            path /= "annotations.zip"
        self._path = path
        self._zip = None if path.is_dir() else _open_zip(path)
        self._files: dict[tuple[str, str], str] = {}
        for name in self._names():
            *folders, file_name = name.split("/")
            stem, dot, suffix = file_name.rpartition(".")
            kind = folders[-1].lower() if folders else ""
            # macOS adds a "._" twin of every file to the archives that it makes.
            if _SUFFIXES.get(kind) == dot + suffix.lower() and not stem.startswith("._"):
                self._files[kind, stem] = name
        if not self._files:
            raise InputError(
                f"{path} holds no Sentences and Annotations folders. Give --entities the "
                "annotations.zip of Flickr30K Entities, or the folder that it unpacks to."
            )

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    def has(self, image: str) -> bool:
        stem = PurePosixPath(image).stem
        return all((kind, stem) in self._files for kind in _SUFFIXES)

    def annotate(self, sentence: Sentence, place: str) -> tuple[Sentence, int]:
        """The sentence with its regions, and the number of its phrases, with a box or not."""
        stem = PurePosixPath(sentence.image or "").stem
        spelled = _letters_by_word(sentence.words)
        caption, caption_spelled = self._matching_caption(stem, "".join(spelled), place)
        size, boxes = parse_boxes(*self._read("annotations", stem))
        alignment = Alignment(caption_spelled, spelled)
        regions = []
        for phrase in caption.phrases:
            if phrase.chain not in boxes:
                continue
            nouns = [
                at
                for at in phrase.words
                if caption_spelled[at] and caption.words[at] not in _CLITICS
            ]
            head = alignment.head(nouns[-1]) if nouns else None
            tokens, heads = alignment.tokens(phrase.words), () if head is None else (head,)
            regions += [Region(box, phrase.label, tokens, heads) for box in boxes[phrase.chain]]
        return replace(sentence, size=size, regions=each_box_once(regions)), len(caption.phrases)

    def _matching_caption(self, stem: str, wanted: str, place: str) -> tuple[Caption, list[str]]:
        content, name = self._read("sentences", stem)
        for line in split_lines(decode(content, name)):
            # Parsing is the slow part, so captions are first compared as plain text.
            if "&" in line or letters(_OPENING.sub("", line)) == wanted:
                caption = parse_caption(line)
                spelled = _letters_by_word(caption.words)
                if "".join(spelled) == wanted:
                    return caption, spelled
        raise InputError(
            f"{place}: the sentence matches no caption in {name}. Check that the text and the "
            "image list are Multi30K's own, unchanged and in the same order."
        )

    def _names(self) -> Iterator[str]:
        if self._zip:
            return iter(self._zip.namelist())
        files = (*self._path.glob("*/*.*"), *self._path.glob("*/*/*.*"))
        return (file.relative_to(self._path).as_posix() for file in files)

    def _read(self, kind: str, stem: str) -> tuple[bytes, str]:
        member = self._files[kind, stem]
        name = f"{self._path}/{member}"
        try:
            check_is_no_output(name)
            with self._zip.open(member) if self._zip else open(name, "rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{name} is damaged ({error}). Download Entities again.") from None
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name} is over 1 MiB, which no file of Entities is.")
        return content, name


def open_entities(path: Path | None) -> AbstractContextManager[Entities | None]:
    return closing(Entities(path)) if path else nullcontext()


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except FileNotFoundError:
        raise InputError(f"--entities {path} does not exist. Check the path.") from None
    except zipfile.BadZipFile:
        raise InputError(f"{path} is not a whole zip file. Download Entities again.") from None
