"""Two slips of grammar that small translators make with nouns, found through the dictionary."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import regex
from num2words import num2words

from fairseq_mmt.translator.ready.grammar import grammar_of
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.words import WORD, spellings

_TARGET_WORD = regex.compile(r"\w+(?:-\w+)*")
_FROM_ADJECTIVES = ("ene", "ende", "liche", "ige", "ierte")  # their plural may look the same


class Agreement:
    """``nouns`` gives the target's nouns for a word of the source."""

    def __init__(self, nouns: Callable[[str], Sequence[Term]], target_lang: str) -> None:
        self._nouns, self._lang, self._grammar = nouns, target_lang, grammar_of(target_lang)

    def wrong_articles(self, source: str, translation: str) -> Iterator[Term]:
        """Each noun whose article or adjective fits none of its readings, as it is written."""
        known = {term for word in WORD.findall(source) for term in self._nouns(word.lower())}
        for match in _TARGET_WORD.finditer(translation):
            terms = self._ending(match[0], known)
            before, after = translation[: match.start()], translation[match.end() :]
            if not terms or self._is_in_doubt(match[0], before, known):
                continue
            if all(self._grammar.disagrees(before, term, after) for term in terms):
                yield min(terms, key=repr)._replace(text=match[0])

    def _is_in_doubt(self, word: str, before: str, known: set[Term]) -> bool:
        """As with "den Jungen", "junge Erwachsene", and a first word that is no adjective."""
        small = spellings(self._lang)
        is_inflected = any(term.gender == "masc" and word == term.text + "n" for term in known)
        opens_with_noun = len(before.split()) == 1 and before.strip().lower() not in small
        return is_inflected or opens_with_noun or word.endswith(_FROM_ADJECTIVES)

    def split_compounds(self, source: str, translation: str) -> Iterator[str]:
        """As in "Kinder Regenstiefel", where the language writes one word."""
        if not self._grammar.joins_compounds:
            return
        written = [
            (first, second)
            for first, second in pairwise(_TARGET_WORD.finditer(translation))
            if translation[first.end() : second.start()] == " "
            and all(self._grammar.may_be_noun(word[0]) for word in (first, second))
            and (first.start() > 0 or not self._is_no_noun(first[0]))
        ]
        for own, following in pairwise(WORD.finditer(source)) if written else ():
            if source[own.end() : following.start()] == " " and following[0].islower():
                heads, tails = (self._nouns(word[0].lower()) for word in (own, following))
                yield from (
                    f"{first[0]} {second[0]}"
                    for first, second in written
                    if self._ending(first[0], heads)
                    and any(second[0].startswith(term.text) for term in tails)
                )

    def _is_no_noun(self, opening: str) -> bool:
        numbers = (num2words(number, lang=self._lang) for number in range(1, 21))
        return opening.lower() in spellings(self._lang) or opening.lower() in numbers

    def _ending(self, word: str, terms: "Sequence[Term] | set[Term]") -> list[Term]:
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
