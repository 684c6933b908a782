"""The senses that the dictionaries give a noun, in the number that the sentence has it in."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import wordfreq

from fairseq_mmt.translator.ready.dictd import Dictd
from fairseq_mmt.translator.ready.entries import Sense, headword_genders, noun_senses
from fairseq_mmt.translator.ready.freedict import find_dictionary
from fairseq_mmt.translator.ready.grammar.base import Grammar, Term
from fairseq_mmt.translator.ready.settings import three_letters

_PIVOT_TERMS = 2
_NARROWER_TERMS = 3
_ORDINARY = 3.0


class Lexicon:
    """``a+b`` among the ``names`` looks a's translations up in b.

    A dictionary from the target language only says which words are nouns, and their gender.
    """

    def __init__(self, names: Sequence[str], target_lang: str, grammar: Grammar) -> None:
        self._grammar = grammar
        self._chains: list[list[Dictd]] = []
        self._reverse: list[Dictd] = []
        for name in names:
            parts = [name] if Path(name).exists() else name.split("+")
            chain = [Dictd(find_dictionary(part)) for part in parts]
            if re.search(rf"\b{three_letters(target_lang)}-[a-z]{{3}}\b", Path(parts[0]).name):
                self._reverse += chain
            else:
                self._chains.append(chain)
        has_counts = target_lang in wordfreq.available_languages()
        self._frequencies = wordfreq.get_frequency_dict(target_lang) if has_counts else None
        self.senses = lru_cache(2**12)(self._senses)
        self.narrower = lru_cache(2**12)(self._narrower)

    def frequency(self, text: str) -> float:
        """On the Zipf scale: 3 is once in a million words, and 0 is never seen."""
        if self._frequencies is None:
            return _ORDINARY
        words = re.findall(r"\w+", text.casefold())
        rarest = min((self._frequencies.get(word, 1e-9) for word in words), default=1e-9)
        return max(0, math.log10(rarest) + 9 - 2 * (len(words) > 1))

    def _senses(self, word: str, lemma: str, is_plural: bool) -> list[Sense]:
        senses = self._looked_up(word)
        if is_plural and word != lemma and not any(t.is_plural for each in senses for t in each):
            plurals = ([*map(self._grammar.plural, sense)] for sense in self._looked_up(lemma))
            senses += [tuple(filter(None, sense)) for sense in plurals]
        return [sense for sense in dict.fromkeys(senses) if sense]

    def _narrower(self, word: str, lemma: str, is_plural: bool) -> list[Term]:
        """The commonest translations of its compounds, since people say "gum" for chewing gum."""
        if is_plural and not any(
            term.is_plural for sense in self._looked_up(word) for term in sense
        ):
            return [*filter(None, map(self._grammar.plural, self.narrower(lemma, lemma, False)))]
        compounds = {each for first, *_ in self._chains for each in first.compounds(word)}
        senses = (sense for each in sorted(compounds) for sense in self._looked_up(each))
        own = {term.text for sense in self.senses(word, lemma, is_plural) for term in sense}
        terms = {t.text: t for sense in senses for t in sense[:_PIVOT_TERMS] if t.text not in own}
        fitting = (term for term in terms.values() if term.is_plural == is_plural)
        return sorted(fitting, key=lambda term: -self.frequency(term.text))[:_NARROWER_TERMS]

    def _looked_up(self, word: str) -> list[Sense]:
        found = []
        for first, *others in self._chains:
            senses = noun_senses(first.entries(word), word)
            for dictionary in others:
                senses = [
                    own
                    for sense in senses
                    for term in sense[:_PIVOT_TERMS]
                    # A later sense of the pivot is seldom one that the source's word has too.
                    for own in noun_senses(dictionary.entries(term.text), term.text)[:1]
                    if not term.is_plural
                ]
            found += [tuple(filter(None, map(self._checked, sense))) for sense in senses]
        return found

    def _checked(self, term: Term) -> Term | None:
        if not self._grammar.may_be_noun(term.text):
            return None
        for dictionary in self._reverse:
            for word in (term.text, term.text.split()[0]):
                genders = headword_genders(dictionary.entries(word), word)
                if genders is not None and not genders:
                    return None
                if genders:
                    only = next(iter(genders)) if len(genders) == 1 else None
                    return term._replace(gender=term.gender or only)
        return term
