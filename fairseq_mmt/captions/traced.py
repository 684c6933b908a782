"""Text that remembers, through every change, where each of its characters came from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import regex

Range = tuple[int, int]


@dataclass(frozen=True)
class Traced:
    text: str
    origins: tuple[Range, ...]  # a character that replaced several has the range of them all

    @classmethod
    def of(cls, text: str, start: int = 0) -> "Traced":
        return cls(text, tuple((at, at + 1) for at in range(start, start + len(text))))

    def part(self, start: int, end: int) -> "Traced":
        return Traced(self.text[start:end], self.origins[start:end])

    def stripped(self) -> "Traced":
        return self.part(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Traced":
        """Applies edits of (start, end, new text), which are in order and do not overlap."""
        texts: list[str] = []
        origins: list[Range] = []
        done = 0
        for start, end, new in edits:
            old = self.origins[start:end]
            texts += [self.text[done:start], new]
            origins += self.origins[done:start]
            origins += old if len(new) == len(old) else [(old[0][0], old[-1][1])] * len(new)
            done = end
        return Traced("".join([*texts, self.text[done:]]), (*origins, *self.origins[done:]))

    def sub(self, pattern: "str | regex.Pattern", new: Callable[[regex.Match], str]) -> "Traced":
        replacements = ((match, new(match)) for match in regex.finditer(pattern, self.text))
        return self.edited(
            (match.start(), match.end(), text) for match, text in replacements if text != match[0]
        )

    def now_at(self, start: int, end: int) -> Range | None:
        """Where a range of the original text is now, less spaces at its ends. None if gone."""
        inside = [
            at
            for at, (first, last) in enumerate(self.origins)
            if first < end and last > start and self.text[at] != " "
        ]
        return (inside[0], inside[-1] + 1) if inside else None
