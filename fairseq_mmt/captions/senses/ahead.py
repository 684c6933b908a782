"""Embeds what many sentences' nouns will be weighed by, since a network is faster on a batch.

It changes no result: the vectors wait in their caches.
"""

from collections.abc import Sequence

from fairseq_mmt.captions.senses.base import Reading
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.weighing import Weighing, Weights


def embed_ahead(parts: Parts, weights: Weights, sentences: Sequence[tuple[str, Reading]]) -> None:
    nouns = [
        (
            parts.candidates(noun),
            Weighing(parts, weights, source, noun, None),
            noun in reading.views,
        )
        for source, reading in sentences
        for noun in reading.nouns
        if reading.is_weighed and parts.candidates(noun).is_open
    ]
    if meaning := parts.meaning:
        open_nouns = [noun for noun in nouns if len(noun[0].senses) > 1]
        meaning.sentences([weighing.context for _, weighing, _ in open_nouns])
        meaning.phrases([sense.definition for terms, *_ in open_nouns for sense in terms.senses])
        weighed = [terms for terms, weighing, is_seen in nouns if is_seen or weighing.has_evidence]
        meaning.phrases([text for terms in weighed for text in terms.texts_to_tie()])
    if seen := [terms for terms, _, is_seen in nouns if is_seen]:
        named = [parts.grammar.named(term) for terms in seen for term in terms.offered]
        described = [sense.description for terms in seen for sense in terms.senses]
        parts.image_text.words([*named, *described])
