"""Gives a headline, a product's title or a shout the case of an ordinary sentence."""

from itertools import islice
from typing import NamedTuple

import regex

from fairseq_mmt.captions.traced import Range, Traced
from fairseq_mmt.captions.values import Reader
from fairseq_mmt.captions.words import QUOTATION, STAND_IN, WORD, places, spellings
from fairseq_mmt.text.word_lists import zipf

CAPITALISES_NOUNS = ("de", "lb")
_ALWAYS_CAPITAL = regex.compile(r"i(?:['’]\w+)?|(?:mon|tues|wednes|thurs|fri|satur|sun)days?")
_TWO_CAPITALS = regex.compile(r"\b\p{Lu}\p{Ll}+ (?:of (?:the )?)?\p{Lu}\p{Ll}+\b")
_MOST_PHRASES = 20  # of a title, since each costs a tenth of a translation
_FRAGMENT = 5  # words
# On the Zipf scale.
_SMALL_WORD = 5.7  # such as "from" and "after", which a title may leave in lower case
_ORDINARY = 3.0  # a rarer word in capitals is more likely an acronym


class Recased(NamedTuple):
    text: Traced
    is_upper: bool = False
    shouted: tuple[Range, ...] = ()  # words in capitals among ordinary ones


def recased(text: Traced, lang: str, reader: Reader) -> Recased:
    words = [
        each for each in WORD.finditer(text.text) if not STAND_IN.match(text.text, each.start())
    ]
    quoted = [each.span() for each in QUOTATION.finditer(text.text)]
    if quoted and quoted[0][1] - quoted[0][0] < len(text.text) - 1:
        in_quotes = places(quoted)
        words = [word for word in words if word.start() not in in_quotes]
    capitals = [each for each in words if each[0].isupper() and len(each[0]) > 1]
    is_upper = bool(capitals) and all(each[0].isupper() for each in words)
    loud = [each for each in capitals if not _is_acronym(each[0], lang, reader, is_upper)]
    is_upper &= bool(loud)
    in_title_case = is_upper or (lang not in CAPITALISES_NOUNS and is_title(words, lang))
    if in_title_case and not is_upper:
        phrases = islice(_TWO_CAPITALS.finditer(text.text, overlapped=True), _MOST_PHRASES)
        in_names = places(phrase.span() for phrase in phrases if reader.knows_name(phrase[0]))
        others = [word for word in words if word.start() not in in_names]
        # A product's title is more than its brand.
        words = others if len(words) < 3 or any(_is_capitalised(w[0]) for w in others) else words
    edits, follows_name, loud_starts = [], False, {word.start() for word in loud}
    for word in words:
        new = word[0]
        if (
            word.start() in loud_starts
            or (in_title_case and _is_capitalised(new))
            or (in_title_case and new == "A")
        ):
            new = _own_case(new, lang, reader, follows_name)
            is_label = word[0] == "A" and regex.match(
                r"(?ir)(size|type|grade|vitamin) ", text.text, endpos=word.start()
            )
            new = word[0] if is_label else new
        # A long post is translated better as it was written.
        opens = new.islower() and not any(map(str.isalnum, text.text[: word.start()][:20]))
        if opens and (len(words) <= _FRAGMENT or word[0] != new):
            new = new[0].upper() + new[1:]
        if lang == "en" and _ALWAYS_CAPITAL.fullmatch(new):
            new = new.capitalize()
        follows_name = in_title_case and _is_name(word[0].capitalize(), lang, reader)
        if new != word[0] and reader.can_read(new):
            edits.append((*word.span(), new))
    shouted = () if is_upper else tuple(each.span() for each in loud)
    return Recased(text.edited(edits), is_upper, shouted)


def _is_capitalised(word: str) -> bool:
    return len(word) > 1 and word[0].isupper() and word[1:].islower()


def is_title(words: list[regex.Match], lang: str) -> bool:
    """Not "We met Mark Hill", and not "This is Mark Hill." with its full stop."""
    text = words[0].string if words else ""
    lower = [
        word[0]
        for word in words[1:]
        if word[0].islower() and not regex.match(r"(?r)\d ?|-", text, endpos=word.start())
    ]
    capitalised = [word for word in words[1:] if len(word[0]) > 2 and _is_capitalised(word[0])]
    if lower and text.endswith(".") and len(capitalised) < 3:
        return False
    return bool(capitalised) and all(zipf(word, lang) >= _SMALL_WORD for word in lower)


def _is_acronym(word: str, lang: str, reader: Reader, among_capitals: bool) -> bool:
    known, lower = spellings(lang), regex.sub(r"['’]s$", "", word.lower())
    if word in known and not among_capitals:
        return True
    if among_capitals:
        is_word = lower in known or lower.capitalize() in known or len(word) > 4
        return not is_word or reader.pieces(word) < reader.pieces(lower)
    is_word = lower in known and len(word) > 2 and zipf(lower, lang) >= _ORDINARY
    return not is_word or reader.pieces(word) <= reader.pieces(lower)


def _is_name(word: str, lang: str, reader: Reader) -> bool:
    word = regex.sub(r"['’]s$", "", word)
    known, lower = spellings(lang), word.lower()
    if reader.pieces(lower) == 1 < reader.pieces(word):
        return False
    if reader.pieces(word) == 1 < reader.pieces(lower):
        return True
    return known.get(lower, word) == word


def _own_case(word: str, lang: str, reader: Reader, follows_name: bool) -> str:
    capital = word.capitalize()
    is_noun = lang in CAPITALISES_NOUNS and capital in spellings(lang)
    is_surname = follows_name and capital in spellings(lang) and len(word) > 3
    is_name = len(word) > 1 and _is_name(capital, lang, reader)
    return (
        capital if is_name or is_surname or (is_noun and zipf(word, lang) < 5.5) else word.lower()
    )
