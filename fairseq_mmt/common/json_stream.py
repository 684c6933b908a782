"""Reads a large JSON document one entry at a time, and keeps the text of each."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.json_text import TOO_DEEP, check_depth

MAX_ENTRY_CHARACTERS = 2**26
_WINDOW = 2**16
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")


class Piece(NamedTuple):
    """The pieces' ``before`` and ``text``, joined, are the whole document."""

    before: str
    text: str
    value: Any
    key: str | None  # of the document's member that this is, or is an entry of
    number: int  # among the entries of its list, from 1. 0: it is in no list


def pieces(stream: TextIO, name: str) -> Iterator[Piece]:
    """Yields each entry of a JSON list, or each value of an object with its lists taken apart."""
    scanner = _Scanner(stream, name)
    if scanner.takes("{"):
        for _ in scanner.until("}"):
            key = scanner.key()
            yield from _value(scanner, key)
    else:
        yield from _value(scanner, None)
    if scanner.next_character():
        raise scanner.error("more follows the document's end. Name a file of JSON Lines .jsonl.")
    yield Piece(scanner.passed(), "", None, None, 0)


def _value(scanner: "_Scanner", key: str | None) -> Iterator[Piece]:
    if scanner.takes("["):
        for number, _ in enumerate(scanner.until("]"), 1):
            yield scanner.piece(key, number)
    else:
        yield scanner.piece(key, 0)


class _Scanner:
    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text = ""
        self._handed_on = self._at = 0  # in the text: how far it was yielded, and read
        self._line, self._column = 1, 1  # of the text's start

    def _place(self, at: int) -> tuple[int, int]:
        breaks = self._text.count("\n", 0, at)
        column = at - self._text.rfind("\n", 0, at) if breaks else self._column + at
        return self._line + breaks, column

    def error(self, reason: str, at: int | None = None) -> InputError:
        line, column = self._place(self._at if at is None else at)
        return InputError(f"{self._name}, line {line}, column {column}: {reason}")

    def _invalid(self, reason: str, at: int | None = None) -> InputError:
        return self.error(f"this is not valid JSON ({reason}). Mend it, or copy it again.", at)

    def _reads_more(self) -> bool:
        held = len(self._text) - self._handed_on
        if held > MAX_ENTRY_CHARACTERS:
            raise self.error("an entry has at most 64 MiB, and this one goes on. Is it closed?")
        if not (more := self._stream.read(max(_WINDOW, held))):
            return False
        self._line, self._column = self._place(self._handed_on)
        self._text, self._at = self._text[self._handed_on :] + more, self._at - self._handed_on
        self._handed_on = 0
        return True

    def next_character(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._reads_more():
                return self._text[self._at : self._at + 1]

    def takes(self, mark: str) -> bool:
        is_next = self.next_character() == mark
        self._at += is_next
        return is_next

    def until(self, closing: str) -> Iterator[None]:
        """Yields before each of the comma-separated values, and takes the ``closing`` bracket."""
        if self.takes(closing):
            return
        yield
        while self.takes(","):
            yield
        if not self.takes(closing):
            raise self._invalid(f"expecting ',' or '{closing}'")

    def passed(self) -> str:
        text, self._handed_on = self._text[self._handed_on : self._at], self._at
        return text

    def key(self) -> str:
        key = self._decoded() if self.next_character() == '"' else None
        if not isinstance(key, str) or not self.takes(":"):
            raise self._invalid("expecting a key in double quotes, and ':'")
        return key

    def piece(self, key: str | None, number: int) -> Piece:
        self.next_character()
        before, value = self.passed(), self._decoded()
        try:
            check_depth(value, text := self.passed())
        except InputError:
            raise self.error(TOO_DEEP) from None
        return Piece(before, text, value, key, number)

    def _decoded(self) -> object:
        # The window may end within a word, such as "-Infinity", or cut "1.5e3" down to "1.5".
        margin = 16
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if end + margin < len(self._text) or not self._reads_more():
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                is_cut = error.pos + margin >= len(self._text) or "Unterminated" in error.msg
                if not is_cut or not self._reads_more():
                    raise self._invalid(error.msg.removesuffix(" at").lower(), error.pos) from None
            except RecursionError:
                raise self.error(TOO_DEEP) from None
            except ValueError:
                raise self._invalid("a number has thousands of digits") from None
