"""Finds the words that a translator has made up, such as "bläsert" and "Handgeknitte"."""

from functools import lru_cache

import regex

from fairseq_mmt.text.word_lists import zipf
from fairseq_mmt.translator.ready.words import spellings

# On the Zipf scale. Rarer words of the lists are often slips of the pen.
_SEEN, _PART = 1.5, 2.5
_LONGEST = 40
# Only for these languages have we measured that the word lists are rich enough.
_JOINS_COMPOUNDS = {"de": True, "fr": False}
_JOINT = regex.compile(r"(?:e?[ns]|er?)$")


def made_up_words(source: str, translation: str, lang: str) -> list[str]:
    """Those that the source has too are names or loanwords, or were left untranslated."""
    given = source.lower()
    if lang not in _JOINS_COMPOUNDS:
        return []
    return [
        word
        for word in regex.findall(r"\pL{4,}", translation)
        if word.lower().removesuffix("s") not in given
        and not _exists(word.lower(), lang, _JOINS_COMPOUNDS[lang])
    ]


@lru_cache(2**14)
def _exists(word: str, lang: str, joins_compounds: bool, bar: float = _SEEN) -> bool:
    known = spellings(lang)
    if word in known or word.capitalize() in known or zipf(word, lang) >= bar:
        return bar == _SEEN or len(word) > 3 or zipf(word, lang) >= bar + 1
    if not joins_compounds or len(word) > _LONGEST:
        return False
    return any(
        _exists(word[at:], lang, True, _PART) and _may_lead(word[:at], lang)
        for at in range(2, len(word) - 2)
    )


def _may_lead(part: str, lang: str) -> bool:
    """A compound's first part may gain a joint, or lose its ending: "Sonntags", "Schlaf"."""
    forms = {part, _JOINT.sub("", part), part + "e", part + "en"}
    return any(len(form) > 1 and _exists(form, lang, False, _PART) for form in forms)
