"""Which of a source's words the dictionary finds no trace of in a translation."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import regex

from fairseq_mmt.text.word_lists import zipf
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.traced import Range
from fairseq_mmt.translator.ready.words import WORD, is_function_word, lemma_of, spellings

# On the Zipf scale.
_COMMON = 5.3  # a word such as "make" has translations that no dictionary lists
_RARE = 4.3  # translators seldom go wrong on commoner words
_LOANWORD, _USUAL = 2.9, 2.2  # in the target language
_ENDING = regex.compile(r"(?<=.{4})(?:e[nrs]?|[nsx]|ir|re|in|ig|ung|isch)$")


class Dictionary(Protocol):
    def translations(self, word: str) -> list[str]:
        """Of any part of speech."""

    def senses(self, word: str, lemma: str, is_plural: bool) -> list[tuple[Term, ...]]:
        """As a noun."""

    def only_noun(self, word: str, lemma: str) -> Term | None:
        """None for a word that is seldom a noun, or that has several senses."""


class Gap(NamedTuple):
    span: Range
    is_rare: bool


class Coverage:
    def __init__(self, dictionary: Dictionary, lang: str, target_lang: str) -> None:
        self._dictionary, self._lang, self._target = dictionary, lang, target_lang
        self._terms = lru_cache(2**12)(self._terms_of)

    def gaps(self, source: str, words: list[Range], translation: str) -> tuple[list[Gap], int]:
        """Among those ``words`` of the source, with the number of them that were looked for."""
        has = self._finder(translation)
        gaps, asked, in_phrases, wanted = [], 0, set(), set(words)
        for first, second in pairwise(match.span() for match in WORD.finditer(source)):
            phrase = source[first[0] : second[1]].lower()
            if any(all(map(has, term)) for term in self._terms(phrase)):
                in_phrases |= {first, second}
            elif {first, second} <= wanted and self._is_set_phrase(phrase):
                gaps.append(Gap((first[0], second[1]), is_rare=True))
                in_phrases |= {first, second}
        for start, end in words:
            word = regex.sub(r"['’]s$", "", source[start:end].lower())
            lemma, terms = self._lemma(word), self._terms(word)
            frequency = max(zipf(word, self._lang), zipf(lemma, self._lang))
            is_suffix = source[start - 1 : start] == "-" and word.endswith("ed")  # "blond-haired"
            if frequency < _COMMON and len(word) > 2 and terms and not is_suffix:
                asked += 1
                is_borrowed = zipf(lemma, self._target) >= _LOANWORD and has(lemma)
                is_found = any(has(each) for term in terms for each in term)
                if not is_borrowed and not is_found and (start, end) not in in_phrases:
                    gaps.append(Gap((start, end), frequency < _RARE))
        return gaps, asked

    def _is_set_phrase(self, phrase: str) -> bool:
        """Such as "final whistle", which is not to be translated word by word."""
        words = WORD.findall(phrase)
        if any(is_function_word(word, self._lang) for word in words):
            return False  # "the horn" is listed, as Cape Horn
        is_rare = min(zipf(word, self._lang) for word in words) < _RARE
        return is_rare and bool(self._terms(phrase) and self.only_noun(phrase))

    def only_noun(self, words: str) -> Term | None:
        """One that can be put into any sentence, and so none for "cluttered", and no rare one."""
        lemma = self._lemma(words)
        if words != lemma and not words.endswith("s"):
            return None
        term = self._dictionary.only_noun(words, lemma)
        if term is None:
            return None
        first = term.text.split()[0]
        is_listed = " " in words and first in spellings(self._target)
        return term if is_listed or zipf(first, self._target) >= _USUAL else None

    def nouns(self, word: str) -> list[Term]:
        if is_function_word(word, self._lang):
            return []  # "yours" is listed, and is no plural of "your"
        lemma = self._lemma(word)
        forms = {(word, lemma, word != lemma), (lemma, lemma, False), (f"{lemma}s", lemma, True)}
        return [
            term for form in forms for sense in self._dictionary.senses(*form) for term in sense
        ]

    def own_nouns(self, word: str) -> list[Term]:
        lemma = self._lemma(word)
        return [
            term for sense in self._dictionary.senses(word, lemma, word != lemma) for term in sense
        ]

    def is_loanword(self, word: str) -> bool:
        """Whether the dictionary gives the word itself as a translation."""
        return any(
            term == (word.capitalize(),) or term == (word.lower(),) for term in self._terms(word)
        )

    def _finder(self, translation: str) -> Callable[[str], bool]:
        written = _folded(translation)
        lemmas = {lemma_of(word, self._target) for word in WORD.findall(translation)}
        verbs = [lemma for lemma in lemmas if lemma.islower() and len(lemma) > 4]
        nouns = [lemma.lower() for lemma in lemmas if lemma.istitle() and len(lemma) > 7]

        def has(word: str) -> bool:
            stem = _ENDING.sub("", _folded(word))
            # A verb may have shed its particle: "teilt aus" is of "austeilen".
            # A noun may have lost its first part: "Kinderwagen" is of "Sportkinderwagen".
            is_parted = any(map(word.lower().endswith, verbs if word.islower() else nouns))
            return word in lemmas or is_parted or (len(stem) > 2 and stem in written)

        return has

    def _lemma(self, text: str) -> str:
        *others, last = text.split(" ")
        lemma = last and lemma_of(last, self._lang).lower()
        # It takes "crosses" for the plural of "crosse".
        return " ".join([*others, last[:-2] if last.endswith("sses") else lemma])

    def _terms_of(self, text: str) -> frozenset[tuple[str, ...]]:
        """Each translation's own words, without "etw." and without "sich" or "de"."""
        found = set()
        for form in {text.lower(), self._lemma(text.lower())}:
            for term in self._dictionary.translations(form):
                words = regex.findall(r"\b[\pL\pM-]++(?![./])", term)
                rare = [word for word in words if zipf(word, self._target) < _COMMON]
                found.add(tuple(rare or words[-1:]))
        return frozenset(found - {()})


def _folded(text: str) -> str:
    return regex.sub(r"\p{Mn}|-", "", unicodedata.normalize("NFD", text.casefold()))
