"""Slips of grammar that small translators make with nouns, found through the dictionary."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Protocol

import regex
from num2words import num2words

from fairseq_mmt.translator.ready.grammar import grammar_of
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.words import WORD, spellings

_TARGET_WORD = regex.compile(r"\w+(?:-\w+)*")
_FROM_ADJECTIVES = ("ene", "ende", "liche", "ige", "ierte")  # their plural may look the same
_INFLECTED = regex.compile(r"e[mnrs]?$")


class Nouns(Protocol):
    """The target's nouns for a word of the source."""

    def nouns(self, word: str) -> list[Term]:
        """In both numbers."""

    def own_nouns(self, word: str) -> list[Term]:
        """For the word as it stands."""


class Agreement:
    def __init__(self, nouns: Nouns, target_lang: str) -> None:
        self._nouns, self._own_nouns = nouns.nouns, nouns.own_nouns
        self._lang, self._grammar = target_lang, grammar_of(target_lang)

    def wrong_articles(self, source: str, translation: str) -> Iterator[Term]:
        """Each noun whose article or adjective fits none of its readings, as it is written."""
        known = {term for word in WORD.findall(source) for term in self._nouns(word.lower())}
        for match in _TARGET_WORD.finditer(translation):
            terms = self._ending(match[0], known)
            before, after = translation[: match.start()], translation[match.end() :]
            opens_with_noun = len(before.split()) == 1 and not self._is_adjective(before.strip())
            if not terms or opens_with_noun or _has_two_readings(match[0], known):
                continue
            if all(self._grammar.disagrees(before, term, after) for term in terms):
                yield min(terms, key=repr)._replace(text=match[0])

    def wrong_plurals(self, source: str, translation: str) -> Iterator[str]:
        """Plurals for the last noun of a source's first phrase, where that is a singular."""
        phrase = regex.match(r"[\pL -]*?(?=,| (?:with|for|of|in|on) |$)", source)
        head = (WORD.findall(phrase[0].lower()) if phrase else [])[-1:]
        if not head or head[0].endswith("s") or not self._grammar.joins_compounds:
            return
        own = {term for word in WORD.findall(source) for term in self._own_nouns(word.lower())}
        known = {*self._nouns(head[0]), *own}
        spelled = {term.text for term in own}
        for word in _TARGET_WORD.findall(translation)[: phrase[0].count(" ") + 1]:
            terms = self._ending(word, known)
            is_plural = terms and all(t.is_plural and t.text not in spelled for t in terms)
            if is_plural and not _has_two_readings(terms[0].text, known):
                yield word

    def split_compounds(self, source: str, translation: str) -> Iterator[tuple[str, bool]]:
        """As in "Kinder Regenstiefel", and whether the second word is sure to be a noun."""
        if not self._grammar.joins_compounds:
            return
        written = [
            (first[0], second[0])
            for first, second in pairwise(_TARGET_WORD.finditer(translation))
            if translation[first.end() : second.start()] == " "
            and all(self._grammar.may_be_noun(word[0]) for word in (first, second))
            and (first.start() > 0 or not self._is_adjective(first[0], or_number=True))
        ]
        for own, following in pairwise(WORD.finditer(source)) if written else ():
            if source[own.end() : following.start()] == " " and following[0].islower():
                heads, tails = (self._nouns(word[0].lower()) for word in (own, following))
                yield from (
                    (f"{first} {second}", not following[0].endswith(("ing", "ed")))
                    for first, second in written
                    if self._ending(first, heads) or self._ending(f"{first}e", heads)
                    if any(second.startswith(term.text.removesuffix("e")) for term in tails)
                )

    def _is_adjective(self, opening: str, or_number: bool = False) -> bool:
        """Or an article. At a sentence's start, any word has a capital."""
        word = opening.lower()
        if or_number and word in (num2words(n, lang=self._lang) for n in range(1, 21)):
            return True
        is_inflected = word in ("ein", "das", "kein") or bool(_INFLECTED.search(word))
        return is_inflected and word in spellings(self._lang)

    def _ending(self, word: str, terms: Collection[Term]) -> list[Term]:
        """The longest terms that are the word, or the end of it where it may be a compound."""
        is_noun = self._grammar.may_be_noun(word.rpartition("-")[2])
        joins = self._grammar.joins_compounds and is_noun
        found = [
            term
            for term in terms
            if word == term.text
            or (joins and len(term.text) > 3 and word.lower().endswith(term.text.lower()))
        ]
        longest = max((len(term.text) for term in found), default=0)
        return [term for term in found if len(term.text) == longest]


def _has_two_readings(word: str, known: Collection[Term]) -> bool:
    """As "den Jungen" and "junge Erwachsene" have, which the dictionary gives in one number."""
    singulars = (term.text for term in known if term.gender == "masc")
    return word.endswith(_FROM_ADJECTIVES) or any(word in (s + "n", s + "en") for s in singulars)
