"""Puts back into a translation the tags, numbers and codes that the engine was not given."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import regex

from fairseq_mmt.captions.clean.typography import typeset
from fairseq_mmt.captions.traced import Range
from fairseq_mmt.captions.values import Source, span_marks
from fairseq_mmt.captions.words import WORD, literal, spellings

_STOPS = ".!?…。！？"
_ABBREVIATED = r"usw|etc|ca|Nr|Mio|Mrd|Str|St|Inc|Co"
_ORDINAL = regex.compile(r"(?:\d(?:st|nd|rd)|th|first|second|third|\b[IVX]+)$")
_MARK = r"[\ue000-\uf8ff]"


class Tags(NamedTuple):
    """What goes round a span. With neither, its words are written in capitals."""

    opening: str = ""
    closing: str = ""


@dataclass(frozen=True)
class Sentence:
    """A stretch of a caption as an engine gets it, with all that restores its translation."""

    source: Source
    holder: Range  # the tag or message that it stands in, or the whole caption
    extent: Range  # in the caption
    origins: Sequence[Range]  # in the caption, of each character of the source
    originals: Mapping[str, str]  # by stand-in
    tags: Sequence[Tags]  # by span
    numbers: Mapping[str, str]  # as the target language writes them
    entities: Mapping[str, str] | None  # by character. None where the caption is no HTML
    unbroken: Sequence[tuple[str, str, str]]  # word before, word after, no-break space
    is_upper: bool
    continues: bool  # whether it goes on with an outer sentence, as an ICU branch may
    polished_for: str | None  # the target language, if the engine's punctuation needs mending

    def restored(self, marked: str) -> tuple[str, list[str]]:
        """The finished translation, and notes on what could not be put in its place."""
        text, notes = self._with_all_marks(marked)
        text = self._in_caption_form(text)
        text, lost = self._with_originals(text)
        if lost:
            notes.append(f"the translator left out {' '.join(lost)}, which now stands at the end")
        return " ".join([text, *lost]), notes

    def _with_all_marks(self, text: str) -> tuple[str, list[str]]:
        notes = []
        for number, tags in enumerate(self.tags):
            first, last = span_marks(number)
            if first not in text and any(tags):
                start, end = self.source.spans[number]
                words = self.source.text[start:end]
                notes.append(f'put "{tags.opening or tags.closing}" round the words for "{words}"')
                # Markdown's emphasis round no words would be printed as it is.
                text += first + last if (tags.opening + tags.closing).strip("*_~") else ""
        return text, notes

    def _in_caption_form(self, text: str) -> str:
        # A language model's "10.30" may be right, but its "1,200" is a thousandth of the source's.
        numbers = [n for n in self.numbers if self.polished_for or regex.search(r"[.,]\d{3}$", n)]
        if numbers:
            pattern = rf"(?<!\d[.,]?)(?:{'|'.join(map(regex.escape, numbers))})(?![.,]?\d)"
            text = regex.sub(pattern, lambda match: self.numbers[match[0]], text)
        text = self._polished(text, self.polished_for) if self.polished_for else text
        if self.entities is not None:
            text = "".join(self.entities.get(c) or html.escape(c, quote=False) for c in text)
        for before, after, space in self.unbroken:
            for place in (rf"(?<=\b{literal(before)}) ", rf" (?={literal(after)}\b)"):
                text, count = regex.subn(place, space, text, count=1)
                if count:
                    break
        return text

    def _polished(self, text: str, lang: str) -> str:
        if not self.source.text.rstrip("\"”’')").endswith(tuple(_STOPS)):
            # Unless it is that of an ordinal or an abbreviation.
            last = r'[\pL)"”“%]|X\d\d' + r"|\d" * (not _ORDINAL.search(self.source.text))
            short = _ABBREVIATED + r"|\pL" * (not regex.search(r"\b\pL$", self.source.text))
            stop = rf"(?<=(?:{last}){_MARK}*)(?<!\b(?:{short}))\.(?={_MARK}*$)"
            text = regex.sub(stop, "", text)
        if not regex.search(r" [.,]", self.source.text):
            text = regex.sub(rf" (?={_MARK}*[.,](?!\S))", "", text)
        for number, tags in enumerate(self.tags):
            if not any(tags):
                first, last = span_marks(number)
                # Where the words were copied, as "MAX" is, the span may be wider than they are.
                copied = rf"(?i)\b{literal(self.source.text[slice(*self.source.spans[number])])}\b"
                shouted = copied if regex.search(copied, text) else f"{first}.*{last}"
                text = regex.sub(shouted, lambda match: match[0].upper(), text, count=1)
        if first := WORD.match(text):
            if self.continues and first[0].lower() in spellings(lang):
                text = text[0].lower() + text[1:]
            elif first[0].islower():  # not a brand such as "iPhone"
                text = text[0].upper() + text[1:]
        return typeset(text.upper() if self.is_upper else text, lang)

    def _with_originals(self, text: str) -> tuple[str, list[str]]:
        """The text with its stand-ins replaced, and the originals that had none in it."""
        # All in one pass, so that nothing which is put back is taken for a stand-in.
        originals = {code.lower(): original for code, original in self.originals.items()}
        # A code must come back. A word without its accents may be translated, or inflected.
        unseen = {code.lower() for code in self.originals if code[-1].isdigit()}
        codes = set(unseen)
        marks = chain.from_iterable(map(span_marks, range(len(self.tags))))
        tags = dict(zip(marks, chain.from_iterable(self.tags), strict=True))

        def put_back(match: regex.Match) -> str:
            stand_in, key = match[0], match[0].lower()
            unseen.discard(key)
            if key in codes or key not in originals:
                return originals.get(key) or tags.get(stand_in, "")
            original = originals[key]
            if stand_in.isupper() and "&" not in original:
                return original.upper()
            return original[0].upper() + original[1:] if stand_in[0].isupper() else original

        choices = [
            literal(word) + (r"(?!\d)" if word in codes or len(word) > 3 else r"\b")
            for word in sorted(originals, key=len, reverse=True)
        ]
        words = rf"(?<![\pL\d])(?:{'|'.join(choices) or '(?!)'})"
        written = regex.sub(rf"(?i){words}|{_MARK}", put_back, text)
        lost = [originals[code] for code in sorted(unseen) if originals[code] not in text]
        return written, lost
