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
_BEFORE_LABEL = regex.compile(r"(?ir)(size|type|grade|vitamin) ")  # as in "Size A"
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
    plain = text.text
    words = [word for word in WORD.finditer(plain) if not STAND_IN.match(plain, word.start())]
    quoted = [quote.span() for quote in QUOTATION.finditer(plain)]
    if quoted and quoted[0][1] - quoted[0][0] < len(plain) - 1:
        in_quotes = places(quoted)
        words = [word for word in words if word.start() not in in_quotes]
    capitals = [word for word in words if word[0].isupper() and len(word[0]) > 1]
    is_upper = bool(capitals) and all(word[0].isupper() for word in words)
    loud = [word for word in capitals if not _is_acronym(word[0], lang, reader, is_upper)]
    is_upper &= bool(loud)
    in_title_case = is_upper or (lang not in CAPITALISES_NOUNS and is_title(words, lang))
    if in_title_case and not is_upper:
        phrases = islice(_TWO_CAPITALS.finditer(plain, overlapped=True), _MOST_PHRASES)
        in_names = places(phrase.span() for phrase in phrases if reader.knows_name(phrase[0]))
        others = [word for word in words if word.start() not in in_names]
        # A product's title is more than its brand.
        words = others if len(words) < 3 or any(_is_capitalised(w[0]) for w in others) else words
    edits, follows_name, loud_starts = [], False, {word.start() for word in loud}
    for word in words:
        new = word[0]
        is_label = new == "A" and _BEFORE_LABEL.match(plain, endpos=word.start())
        is_titled = in_title_case and not is_label and (_is_capitalised(new) or new == "A")
        if is_titled or word.start() in loud_starts:
            new = _usual_case(new, lang, reader, follows_name)
        # A long post is translated better as it was written.
        opens = new.islower() and not any(map(str.isalnum, plain[: word.start()][:20]))
        if opens and (len(words) <= _FRAGMENT or word[0] != new):
            new = new[0].upper() + new[1:]
        if lang == "en" and _ALWAYS_CAPITAL.fullmatch(new):
            new = new.capitalize()
        follows_name = in_title_case and _is_name(word[0].capitalize(), lang, reader)
        if new != word[0] and reader.can_read(new):
            edits.append((*word.span(), new))
    shouted = () if is_upper else tuple(word.span() for word in loud)
    return Recased(text.edited(edits), is_upper, shouted)


def _is_capitalised(word: str) -> bool:
    return len(word) > 1 and word[0].isupper() and word[1:].islower()


def is_title(words: list[regex.Match], lang: str) -> bool:
    """Whether the words are in title case. "We met Mark Hill" and "This is Mark Hill." are not."""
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


def _usual_case(word: str, lang: str, reader: Reader, follows_name: bool) -> str:
    capital = word.capitalize()
    is_noun = lang in CAPITALISES_NOUNS and capital in spellings(lang)
    is_surname = follows_name and capital in spellings(lang) and len(word) > 3
    is_name = len(word) > 1 and _is_name(capital, lang, reader)
    keeps_capital = is_name or is_surname or (is_noun and zipf(word, lang) < 5.5)
    return capital if keeps_capital else word.lower()
