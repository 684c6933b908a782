"""The senses that the dictionaries give a noun, in the number that the sentence has it in."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import regex

from fairseq_mmt.captions.dictionaries.dictd import Dictd
from fairseq_mmt.captions.dictionaries.entries import (
    Sense,
    headword_genders,
    hint,
    noun_senses,
    translations,
)
from fairseq_mmt.captions.dictionaries.freedict import chain_of, find_dictionary
from fairseq_mmt.captions.grammar.base import Grammar, Term
from fairseq_mmt.captions.settings import freedict_code
from fairseq_mmt.captions.words import spellings
from fairseq_mmt.common.errors import warn
from fairseq_mmt.text.word_lists import has_counts, zipf

_WORD = regex.compile(r"\w+")
_HINTS = 4
_PLURAL_ENDINGS = ("", "e", "n", "s", "en", "es", "er")
_ORDINARY = 3.0
_RICH = 100_000  # entries
_JARGON = 1.5  # on the Zipf scale
_THIN = 0.2
_OTHER_CASES = 0.7  # on the Zipf scale
# FreeDict lists an English verb with its object, so "borrow" alone is only a handcart.
_OBJECTS = ("", " sth.", " sb.", " sb./sth.", " oneself")


class Lexicon:
    """Opens the dictionaries ``names``. For ``a+b``, a's translations are looked up in b.

    A dictionary from the target language only says which words are nouns, and their gender.
    """

    def __init__(self, names: Sequence[str], target_lang: str, grammar: Grammar) -> None:
        self.grammar = grammar
        self._chains: list[list[Dictd]] = []
        self._reverse: list[Dictd] = []
        for name in names:
            parts = chain_of(name)
            dictionaries = [Dictd(find_dictionary(part)) for part in parts]
            if re.search(rf"\b{freedict_code(target_lang)}-[a-z]{{3}}\b", Path(parts[0]).name):
                self._reverse += dictionaries
            else:
                self._chains.append(dictionaries)
        self._names, self.lang = names, target_lang
        self.is_rich = any(first.size >= _RICH for first, *_ in self._chains)
        self.senses = lru_cache(2**15)(self._senses)

    def frequency(self, text: str) -> float:
        """On the Zipf scale: 3 is once in a million words, and 0 is never seen."""
        if not has_counts(self.lang):
            return _ORDINARY
        words = _WORD.findall(text)
        rarest = min((zipf(word, self.lang) for word in words), default=0)
        return max(0, rarest - 2 * (len(words) > 1))

    def is_plural_of(self, plural: Term, singular: Term) -> bool:
        regular = self.grammar.plural(singular) or singular
        return (
            spellings(self.lang).get(plural.text) == singular.text
            or plural.text == regular.text
            or plural.text in [singular.text + ending for ending in _PLURAL_ENDINGS]
        )

    def plural(self, term: Term) -> Term | None:
        """The plural by rule, or else the commonest possible form that is a word, or else None."""
        before, head, after = self.grammar.around_head(term.text)
        if not self.grammar.joins_compounds:
            return self.grammar.plural(term)
        if regular := self.grammar.plural(term._replace(text=head)):
            return regular._replace(text=before + regular.text + after)
        first_part, word = self.last_word(head)
        forms = self.grammar.plurals(term._replace(text=word))
        if not (forms := [form for form in forms if spellings(self.lang).get(form) == word]):
            return None

        def merit(form: str) -> tuple[bool, float]:
            """An umlaut ranks first. A form in n or s may owe its frequency to another case."""
            is_loan = form.endswith("s") and zipf(form, "en") > _ORDINARY
            frequency = self.frequency(form) - _OTHER_CASES * (form[-1] in "ns" and not is_loan)
            return word not in form and frequency > _JARGON, frequency

        plural = self.grammar.joined(first_part, max(forms, key=merit))
        return Term(before + plural + after, term.gender, True)

    def last_word(self, compound: str) -> tuple[str, str]:
        """Splits a compound into its first part and the longest known word that it ends in."""
        starts = range(len(compound) - 3) if self.grammar.joins_compounds else ()
        parts = ((compound[:start], compound[start:].capitalize()) for start in starts)
        return next((part for part in parts if part[1] in spellings(self.lang)), ("", compound))

    def translations(self, word: str) -> list[str]:
        """The word's translations, of any part of speech and any sense."""
        all_words = []
        for first, *others in self._chains:
            words = _translations_of(first, (word + ending for ending in _OBJECTS))
            for dictionary in others:
                # Without the object of "etw. werfen".
                pivots = dict.fromkeys(phrase.split()[-1] for phrase in words)
                words = _translations_of(dictionary, pivots)
            all_words += words
        return all_words

    def warn_if_thin(self, source_lang: str) -> None:
        """Warns if few words have a second translation, which a picture needs to have a choice."""
        if self.is_rich:
            return
        import wordfreq

        if has_counts(source_lang) and source_lang in wordfreq.available_languages():
            words = wordfreq.top_n_list(source_lang, 1200)[1000:]
            counts = (len({t for s in self._looked_up(word) for t in s}) for word in words)
            if (share := sum(count > 1 for count in counts) / len(words)) < _THIN:
                warn(
                    f"{', '.join(self._names)} gives only {share:.0%} of common words a second "
                    "translation, so the picture can change little. Try --server"
                )

    def _senses(self, word: str, lemma: str, is_plural: bool) -> list[Sense]:
        senses = self._looked_up(word)
        if is_plural and word != lemma and not any(t.is_plural for sense in senses for t in sense):
            plurals = ([*map(self.grammar.plural, sense)] for sense in self._looked_up(lemma))
            senses += [tuple(filter(None, sense)) for sense in plurals]
        return [sense for sense in dict.fromkeys(senses) if sense]

    def hints(self, words: Sequence[str]) -> dict[str, list[str]]:
        """By term, what the dictionary says of the senses in which it translates these words."""
        by_term: dict[str, list[str]] = {}
        for first, *others in self._chains:
            for word, entry in ((w, entry) for w in words for entry in first.entries(w)):
                for sense in self._through(others, noun_senses([entry], word)):
                    for term in sense:
                        by_term.setdefault(term.text, []).append(hint(entry))
        return {text: [*dict.fromkeys(remarks)][:_HINTS] for text, remarks in by_term.items()}

    def _looked_up(self, word: str) -> list[Sense]:
        return [
            tuple(filter(None, map(self.as_noun, sense)))
            for first, *others in self._chains
            for sense in self._through(others, noun_senses(first.entries(word), word))
        ]

    def _through(self, dictionaries: Sequence[Dictd], senses: list[Sense]) -> list[Sense]:
        for dictionary in dictionaries:
            senses = [
                tuple(self.grammar.plural(t) or t for t in sense) if pivot.is_plural else sense
                for pivot in chain.from_iterable(senses)
                # A later sense of the pivot is seldom one that the source's word has too.
                for sense in noun_senses(dictionary.entries(pivot.text), pivot.text)[:1]
            ]
        return senses

    def as_noun(self, term: Term) -> Term | None:
        """The term with its gender, if a reverse dictionary has that. None if it is no noun."""
        if not self.grammar.may_be_noun(term.text):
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


def _translations_of(dictionary: Dictd, words: Iterable[str]) -> list[str]:
    return [text for word in words for text in translations(dictionary.entries(word), word)]
