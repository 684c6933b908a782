"""Reads the entries of a dictionary in dictd's form."""

import gzip
import re
import string
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.files import MAX_TEXT_BYTES, read_lines

_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_LINE = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8}\t[A-Za-z0-9+/]{1,8})(\t.*)?")
_NOT_INDEXED = re.compile(r"[^\w ]")
# Longer headwords are idioms and examples, and more than half of a large index.
MAX_HEADWORD_WORDS = 2


class Dictd:
    def __init__(self, index: Path) -> None:
        self._text = _read_entries(index)
        self._places: dict[str, str] = {}
        for number, line in enumerate(read_lines(index), 1):
            if not (match := _LINE.fullmatch(line)):
                raise SetupError(
                    f"{index}, line {number}: this is not a word, an offset and a length, as "
                    "dictd writes them. Get the dictionary again."
                )
            if match[1].count(" ") < MAX_HEADWORD_WORDS:
                key = _key(match[1])
                self._places[key] = f"{self._places.get(key, '')}{match[2]} "
        self._index = index
        self._backwards = sorted(key[::-1] for key in self._places)

    def compounds(self, word: str) -> Iterator[str]:
        """The headwords that end in this word: "horseshoe", "chewing gum"."""
        ending = _key(word)[::-1]
        start, end = (bisect_right(self._backwards, ending + last) for last in ("", "\uffff"))
        for key in (each[::-1] for each in self._backwards[start:end]):
            first = key[: -len(ending)]
            if first.endswith(" ") or (len(first) > 2 and first in self._places):
                yield key

    def entries(self, word: str) -> Iterator[str]:
        for place in self._places.get(_key(word), "").split(" ")[:-1]:
            start, length = map(_number, place.split("\t"))
            if start + length > len(self._text):
                raise SetupError(f"{self._index} does not fit its entries. Get both files again.")
            yield self._text[start : start + length].decode(errors="replace")


def _read_entries(index: Path) -> bytes:
    zipped, plain = index.with_suffix(".dict.dz"), index.with_suffix(".dict")
    try:
        with plain.open("rb") if plain.is_file() else gzip.open(zipped) as stream:
            return stream.read(MAX_TEXT_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"cannot read {zipped} ({error}). Get the dictionary again.") from None


def _key(word: str) -> str:
    return word.lower() if word.isalpha() else _NOT_INDEXED.sub("", word.lower())


def _number(digits: str) -> int:
    return sum(_DIGITS.index(digit) * 64**place for place, digit in enumerate(reversed(digits)))
