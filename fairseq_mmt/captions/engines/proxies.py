"""Ordinary words that stand in a source for terms, so that the translator makes all else agree.

For "der Hoodie" it is given "hat". It writes the masculine "Hut", which the term then replaces.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.grammar.base import Grammar, Term
from fairseq_mmt.captions.values import Noun

_TRIED = 2
_PLURALS = {"child": "children", "dress": "dresses", "factory": "factories", "knife": "knives"}
_VERBS = {"is": "are", "was": "were", "has": "have"}
_DETERMINERS = {"this": "these", "that": "those"}


class Proxy(NamedTuple):
    word: str  # for the source
    term: Term  # what the translator will write for it, in the singular
    is_plural: bool


class Proxies:
    def __init__(self, model: TextModel, grammar: Grammar, source_lang: str) -> None:
        self._model, self._words = model, grammar.proxies if source_lang == "en" else {}

    def choices(
        self, source: str, draft: str, terms: Mapping[Noun, Term]
    ) -> Iterator[dict[Noun, Proxy]]:
        """Ways to give each noun a different proxy, best first. The last uses the terms as such."""
        themselves = {noun: Proxy(term.text, term, noun.is_plural) for noun, term in terms.items()}
        ranked = {noun: self._ranked(source, draft, noun, term) for noun, term in terms.items()}
        for rank in range(_TRIED if any(ranked.values()) else 0):
            assigned = dict(themselves)
            for noun, proxies in ranked.items():
                taken = {proxy.term for proxy in assigned.values()}
                assigned[noun] = next(
                    (p for p in proxies[rank:] if p.term not in taken), assigned[noun]
                )
            yield assigned
        yield themselves

    def _ranked(self, source: str, draft: str, noun: Noun, term: Term) -> list[Proxy]:
        """Proxies, by how likely they leave the draft: "jacket" is a good one for "hoodie"."""
        is_adjective = noun.use in ("adjective", "first part") and term.text.islower()
        kind = term.gender or ("masc" if term.is_plural else "adjective" * is_adjective)
        written = f" {draft} {term.text}".lower()
        proxies = [
            Proxy(
                _PLURALS.get(word, f"{word}s") if term.is_plural else word,
                Term(translation, term.gender),
                term.is_plural,
            )
            for word, translation in self._words.get(kind, {}).items()
            if f" {word}" not in f" {source.lower()}" and f" {translation.lower()}" not in written
        ]
        pairs = [(self.source_with(source, {noun: proxy}), draft) for proxy in proxies]
        scores = map(sum, self._model.log_probabilities(pairs))
        return [proxy for _, proxy in sorted(zip(scores, proxies, strict=True), reverse=True)]

    @staticmethod
    def source_with(source: str, proxies: Mapping[Noun, Proxy]) -> str:
        edits = {(noun.start, noun.end): proxy.word for noun, proxy in proxies.items()}
        for noun, proxy in proxies.items():
            if proxy.is_plural != noun.is_plural:
                edits |= _renumbered(source, noun, _DETERMINERS if noun.has_determiner else {})
                edits |= _renumbered(source, noun, _VERBS if noun.has_verb else {})
        for (start, end), word in sorted(edits.items(), reverse=True):
            opens = not start and source[0].isupper()
            source = source[:start] + (word[0].upper() + word[1:] if opens else word) + source[end:]
        return source


def _renumbered(source: str, noun: Noun, plurals: dict[str, str]) -> dict[tuple[int, int], str]:
    """An edit that makes the word of ``plurals`` nearest the noun plural, or singular again."""
    forms = {new: old for old, new in plurals.items()} if noun.is_plural else plurals
    words = (word for word in re.finditer(r"\w+", source.lower()) if word[0] in forms)
    nearest = min(words, key=lambda word: abs(word.start() - noun.start), default=None)
    return {nearest.span(): forms[nearest[0]]} if nearest else {}
