"""Which of a source's words the dictionary finds no trace of in a translation."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from fairseq_mmt.captions.words import WORD, lemma_of
from fairseq_mmt.text.word_lists import zipf

# On the Zipf scale.
_COMMON = 5.3  # a word such as "make" has translations that no dictionary lists
_SMALL_WORD = 6.0
_LOANWORD = 2.9  # in the target language
_ENDING = regex.compile(r"(?<=.{4})(?:e[nrs]?|[nsx]|ir|re|in|ig|ung|isch)$")


class Coverage:
    """``look_up`` gives a word's or a phrase's translations, of any part of speech."""

    def __init__(self, look_up: Callable[[str], list[str]], lang: str, target_lang: str) -> None:
        self._look_up, self._lang, self._target = look_up, lang, target_lang
        self._terms = lru_cache(2**12)(self._terms_of)

    def gaps(self, words: Sequence[str], translation: str) -> list[str]:
        """Those of the source's ``words`` that the dictionary knows and the translation lacks."""
        has, covered = self._finder(translation), set[str]()
        gaps = []
        for pair in pairwise(words):
            terms = self._terms(phrase := " ".join(pair).lower())
            if any(all(map(has, term)) for term in terms):
                covered.update(pair)
            elif terms and all(zipf(word, self._lang) < _SMALL_WORD for word in pair):
                gaps.append(phrase)  # "cotton candy" is not to be translated word by word
        for word in (word for word in words if word not in covered and len(word) > 2):
            form = regex.sub(r"['’]s$", "", word.lower())
            lemma, terms = lemma_of(form, self._lang).lower(), self._terms(form)
            if terms and max(zipf(form, self._lang), zipf(lemma, self._lang)) < _COMMON:
                is_borrowed = zipf(lemma, self._target) >= _LOANWORD and has(lemma)
                if not is_borrowed and not any(has(part) for term in terms for part in term):
                    gaps.append(word)
        return gaps

    def is_loanword(self, word: str) -> bool:
        """Whether the dictionary gives the word itself as a translation."""
        return not {(word,), (word.capitalize(),)}.isdisjoint(self._terms(word))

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

    def _terms_of(self, text: str) -> frozenset[tuple[str, ...]]:
        """The content words of each translation of ``text``: no "etw.", "sich" or "de"."""
        *first, last = text.split(" ")
        terms = set()
        for form in {text, " ".join([*first, lemma_of(last, self._lang).lower()])}:
            for term in self._look_up(form):
                words = regex.findall(r"\b[\pL\pM-]++(?![./])", term)
                rare = [word for word in words if zipf(word, self._target) < _COMMON]
                terms.add(tuple(rare or words[-1:]))
        return frozenset(terms - {()})


def _folded(text: str) -> str:
    return regex.sub(r"\p{Mn}|-", "", unicodedata.normalize("NFD", text.casefold()))
