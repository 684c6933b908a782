"""Puts a chosen term in the place of the translator's own word."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import sub
from unicodedata import normalize

import regex

from fairseq_mmt.captions.engines.alignment import word_scores
from fairseq_mmt.captions.engines.proxies import Proxies
from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.grammar.base import Filled, Gap, Grammar, Term
from fairseq_mmt.captions.values import Noun, Slot, TermChange
from fairseq_mmt.captions.words import stem_pattern

_WORD = re.compile(r"\w+(?:-\w+)*")
# How many nats a word must lose, when the source's noun is hidden, to count as its translation.
_DEPENDS = 3.0
_AGREEING_WORDS = 3  # before a noun's modifiers, as in "mit einer der Orgeln"
_NEUTRAL_NOUNS = {"en": ("thing", "things")}


class Rewriter:
    """Fits a term in by rules of grammar, or by translating again with a proxy for the term."""

    inflects = False

    def __init__(self, model: TextModel, grammar: Grammar, source_lang: str) -> None:
        self._model, self._grammar, self._source_lang = model, grammar, source_lang
        self._proxies = Proxies(model, grammar, source_lang)

    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        return self._model.log_probabilities(pairs)

    def listed_slot(
        self, source: str, noun: Noun, translation: str, terms: Iterable[Term]
    ) -> Slot | None:
        """Where the translation has a term or the untranslated noun, nearest the noun's place."""
        grammar = self._grammar
        slots: list[tuple[float, int, Slot]] = []
        first_part = r"(?:\w{3,}?-?)?" if grammar.joins_compounds else ""
        folded = translation.casefold()
        for term in (*terms, Term(noun.text, None, noun.is_plural)):
            if term.text[1:].casefold() not in folded:  # far quicker than to compile a pattern
                continue
            pattern = rf"(?<!\w){first_part}({re.escape(term.text)}{grammar.endings})(?![\w-])"
            for match in re.finditer(pattern, translation, re.IGNORECASE):
                if grammar.may_be_noun(match[0]):
                    distance = abs(match.start() / len(translation) - noun.start / len(source))
                    # Letters that the term leaves unexplained count against it.
                    misfit = min(len(match[0]) - len(term.text), 4) / 20
                    misfit += (term.is_plural != noun.is_plural) / 100
                    is_plural = noun.is_plural and not term.is_plural
                    is_plural &= len(match[1]) > len(term.text)
                    written = Term(match[1], term.gender, True) if is_plural else term
                    slot = Slot(match.start(), *match.span(1), written)
                    slots.append((distance + misfit, len(slots), slot))
        # Of a repeated noun, the second in the source is the second in the translation.
        repeats, starts = _repeats(source, noun), sorted({slot.word_start for *_, slot in slots})
        if len(repeats) == len(starts) and noun.start in repeats:
            start = starts[repeats.index(noun.start)]
            slots = [ranked for ranked in slots if ranked[2].word_start == start]
        return min(slots)[2] if slots else None

    def aligned_slot(self, source: str, noun: Noun, translation: str) -> Slot | None:
        """Where the word is that becomes least likely once the noun is hidden in the source."""
        neutral = _NEUTRAL_NOUNS.get(self._source_lang, ("X", "X"))[noun.is_plural]
        hidden = source[: noun.start] + neutral + source[noun.end :]
        words = [match.span() for match in _WORD.finditer(translation)]
        with_noun, without = word_scores(self._model, [source, hidden], translation, words)
        losses = map(sub, with_noun, without)
        loss, (start, end) = max(zip(losses, words, strict=True), default=(0, (0, 0)))
        word = translation[start:end]
        if loss < _DEPENDS or not self._grammar.may_be_noun(word):
            return None
        if start == 0 and source.count(" ", 0, noun.start) > noun.modifiers + noun.has_determiner:
            return None  # any word has a capital there: "By the way" is "Übrigens"
        return Slot(start, start, end, Term(word, None, noun.is_plural))

    def fluency(
        self, source: str, noun: Noun, translation: str, slot: Slot, terms: Sequence[Term]
    ) -> list[float]:
        before, after = translation[: slot.word_start], translation[slot.end :]
        forms = [
            [filled.text for filled in self._fillings(noun, translation, slot, term)]
            or [before + term.text + after]
            for term in terms
        ]
        pairs = [(source, text) for texts in forms for text in texts]
        scores = iter(self._model.log_probabilities(pairs))
        return [max(sum(next(scores)) for _ in texts) for texts in forms]

    def with_gender(self, term: Term) -> Term:
        articles = self._grammar.telling_articles
        pairs = [(f"The {term.text}", f"{article} {term.text}") for article in articles.values()]
        scores = map(sum, self._model.log_probabilities(pairs))
        return term._replace(gender=max(zip(scores, articles, strict=True), default=(0, None))[1])

    def rewritten(self, change: TermChange) -> str | None:
        """The translation with the term in its slot or, where rules cannot do that, a new one."""
        source, noun, translation, slot, term, others = change
        copy = [Term(noun.text.capitalize())] * (noun.use == "first part" and bool(term.gender))
        if compound := self._grammar.opened_by(translation, copy, term.text):  # "Monitorkabel"
            return compound
        slot = slot if slot and slot.term.is_plural == term.is_plural else None
        filled = slot and self._filled(source, noun, translation, slot, term)
        if slot and slot.term.text == term.text and not filled:
            return translation
        if filled and not filled.is_stale and _has_all(filled.text, others.values()):
            return filled.text
        before = translation[: slot.word_start].split() if slot and filled and not others else []
        opening = " ".join(before[: -noun.modifiers - _AGREEING_WORDS])
        terms = {**others, noun: term}
        for proxies in self._proxies.choices(source, translation, terms):
            proxied = self._proxies.source_with(source, proxies)
            text: str | None = self._model.translate([proxied], 1, [opening])[0][0].text
            for replaced in sorted(terms, key=lambda replaced: replaced.start):
                proxy = proxies[replaced].term
                text = text and self._swapped(source, replaced, text, proxy, terms[replaced])
            if text and _has_all(text, terms.values()):
                return text
        return filled.text if filled and _has_all(filled.text, terms.values()) else None

    def _swapped(self, source: str, noun: Noun, text: str, proxy: Term, term: Term) -> str | None:
        """``text`` with the term in the place of its proxy. None if that is not to be found."""
        grammar = self._grammar
        if not term.gender and not term.is_plural:  # an adjective, a verb or a name
            return text if proxy == term else grammar.with_adjective(text, proxy.text, term.text)
        plurals = [Term(form, term.gender, True) for form in grammar.plurals(proxy)]
        forms = [term] if proxy == term else [proxy, *plurals]
        if noun.use == "first part" and (compound := grammar.opened_by(text, forms, term.text)):
            return compound
        slot = self.listed_slot(source, noun, text, forms)
        if not slot or slot.term not in forms:
            return text if proxy == term else None
        if slot.term.is_plural != term.is_plural and (noun.has_determiner or term.is_plural):
            return None
        # Of the term itself, the translator has only guessed the gender.
        old = Term(slot.term.text, None if proxy == term else term.gender, term.is_plural)
        filled = self._filled(source, noun, text, slot._replace(term=old), term)
        text = filled.text if filled else text
        # As where the translator has repeated it for "the little one".
        return None if proxy != term and re.search(rf"(?i)\b{proxy.text}\b", text) else text

    def _fillings(self, noun: Noun, translation: str, slot: Slot, term: Term) -> list[Filled]:
        before, after = translation[: slot.word_start], translation[slot.end :]
        first_part = translation[slot.word_start : slot.start]
        term = term._replace(text=self._grammar.joined(first_part, term.text))
        ending = translation[slot.start + len(slot.term.text) : slot.end]
        modifiers = noun.modifiers - bool(first_part and noun.compound)
        gap = Gap(before, slot.term, after, modifiers, noun.has_determiner, noun.role, ending)
        return self._grammar.fillings(gap, term)

    def _filled(
        self, source: str, noun: Noun, translation: str, slot: Slot, term: Term
    ) -> Filled | None:
        """Of the ways in which the rules fit the term in, the likeliest by the model."""
        fillings = self._fillings(noun, translation, slot, term)
        if len(fillings) < 2:
            return next(iter(fillings), None)
        scores = self._model.log_probabilities([(source, filled.text) for filled in fillings])
        return max(zip(map(sum, scores), fillings, strict=True))[1]


def _repeats(source: str, noun: Noun) -> list[int]:
    """Where the source has the noun, in the singular or the plural."""
    pattern = rf"(?<![\w-])(?:{re.escape(noun.text)}|{re.escape(noun.lemma)}(?:e?s)?)(?![\w-])"
    return [match.start() for match in re.finditer(pattern, source, re.IGNORECASE)]


def _has_all(translation: str, terms: Iterable[Term]) -> bool:
    """Whether the translation has each term, in any form and as often as it is listed."""
    counts = Counter(stem_pattern(normalize("NFD", term.text)) for term in terms)
    text = normalize("NFD", translation)  # in which "légère" has the stem of "léger"
    return all(len(regex.findall(stem, text)) >= count for stem, count in counts.items())
