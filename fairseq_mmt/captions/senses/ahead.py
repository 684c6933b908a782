"""Embeds what many sentences' nouns will be weighed by, since a network is faster on a batch.

It changes no result: the vectors wait in their caches.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq_mmt.captions.senses.base import Reading
from fairseq_mmt.captions.senses.candidates import Candidates
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.weighing import Weighing, Weights


class _OpenNoun(NamedTuple):
    options: Candidates
    by_sentence: Weighing
    has_view: bool


def embed_ahead(parts: Parts, weights: Weights, sentences: Sequence[tuple[str, Reading]]) -> None:
    nouns = [
        _OpenNoun(options, Weighing(parts, weights, source, noun, None), noun in reading.views)
        for source, reading in sentences
        for noun in reading.nouns
        if reading.is_weighed and (options := parts.candidates(noun)).is_open
    ]
    if meaning := parts.meaning:
        ambiguous = [noun for noun in nouns if len(noun.options.senses) > 1]
        meaning.sentences([noun.by_sentence.context for noun in ambiguous])
        meaning.phrases([sense.definition for noun in ambiguous for sense in noun.options.senses])
        weighed = [noun for noun in nouns if noun.has_view or noun.by_sentence.has_evidence]
        meaning.phrases([text for noun in weighed for text in noun.options.texts_to_tie()])
    if seen := [noun.options for noun in nouns if noun.has_view]:
        named = [parts.grammar.named(term) for options in seen for term in options.offered]
        described = [sense.description for options in seen for sense in options.senses]
        parts.image_text.words([*named, *described])
