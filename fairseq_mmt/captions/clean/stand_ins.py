"""Puts a code in place of what an engine must not or cannot read."""

import unicodedata
from collections.abc import Sequence

import regex

from fairseq_mmt.captions.clean.kept import ATOM
from fairseq_mmt.captions.traced import Traced
from fairseq_mmt.captions.values import Reader
from fairseq_mmt.captions.words import free_codes

_LETTERS = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "ı": "i", "æ": "ae"})
_PLAIN_PUNCTUATION = {
    "…": "...",
    "×": "x",
    "’": "'",
    "‘": "'",
    "“": '"',
    "”": '"',
    "—": "-",
    "–": "-",
}
_OPENING = regex.compile(r"""["'(\[“„]*""")
_CLOSING = regex.compile(r"""(?r)(?:['’]s)?["'.,;:!?)\]”]*""")
_COUNT = regex.compile(
    r"#|%(?:\(\w+\)|\d+\$)?l*[di]|(?i:[$%#]?\{+ ?(?:n|\w*(?:count|num|number|total|qty)) ?\}+)"
)


def kept_terms(terms: Sequence[str]) -> "regex.Pattern":
    """A pattern for the terms as whole words, in their exact case. A longer term goes first."""
    choices = "|".join(map(regex.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
    return regex.compile(rf"(?<!\w)(?:{choices})(?!\w)")


def with_stand_ins(
    text: Traced, caption: str, reader: Reader, counts_one: bool = False
) -> tuple[Traced, dict[str, str]]:
    """The text with stand-ins, and their originals. "São" gets "Sao" where it can, not a code."""

    def is_known(mark: str) -> bool:
        """Small translators have met few curly quotation marks, and tend to copy what follows."""
        return reader.can_read(mark) and not (reader.needs_plain_sentences and mark in "’‘“”")

    text = text.sub(
        f"[{''.join(_PLAIN_PUNCTUATION)}]",
        lambda match: match[0] if is_known(match[0]) else _PLAIN_PUNCTUATION[match[0]],
    )
    codes, originals, edits = free_codes(text.text), {}, []
    numbers = [1] * counts_one + [*range(41, 100)]
    counts = (str(number) for number in numbers if str(number) not in text.text)
    plain = folded(text.text).lower()
    for word in regex.finditer(r"\S+", text.text):
        if ATOM not in word[0] and reader.can_read(word[0]):
            continue
        opening = _OPENING.match(text.text, *word.span())
        closing = _CLOSING.match(text.text, opening.end(), word.end())
        start, end = opening.end(), closing.start()
        if start == end or not reader.can_read(f"{opening[0]}X{closing[0]}"):
            start, end = word.span()
        core = text.part(start, end)
        bare = folded(core.text)
        is_spelling = bare.replace("-", "").isalpha() and reader.can_read(bare)
        # Or another word would get this one's accents.
        is_free = is_spelling and plain.count(bare.lower()) == text.text.count(core.text)
        original = "".join(caption[a:b] for a, b in dict.fromkeys(core.origins))
        stand_in = bare if is_free else next(codes)
        # A number makes the noun after it a plural, where a code would become a part of it.
        if _COUNT.fullmatch(original) and (count := next(counts, None)):
            stand_in = count
        originals[stand_in] = original
        edits.append((start, end, stand_in))
    return text.edited(edits), originals


def folded(word: str) -> str:
    """Without accents: São becomes Sao, which a translator reads as the same word."""
    return regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", word)).translate(_LETTERS)
