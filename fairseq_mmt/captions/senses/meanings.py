"""Says what each of a noun's terms means, for a reader who does not know the target language."""

from collections.abc import Sequence

import numpy as np

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.candidates import Candidates

# A term's share in its likeliest sense. Below these, that sense was often another word's.
_SURE, _LIKELY = 0.8, 0.5


def meanings_of(terms: Sequence[Term], ties: np.ndarray, candidates: Candidates) -> list[str]:
    """WordNet's definition where the tie is firm, or else the dictionary's remarks, or "".

    ``ties`` is (terms, senses). WordNet lacks many of a dictionary's senses, and a term for one of
    those still has a likeliest sense: a lead seal would be "the pelt or fur of a seal".
    """
    remarks = [candidates.remarks(term) for term in terms]

    def meaning(row: int) -> str:
        if not ties[row].any():
            return ""
        sense = ties[row].argmax()
        share, firmest = ties[row, sense], ties[:, sense].argmax()
        is_unopposed = len(remarks[row]) < 2 and remarks[firmest] == remarks[row]
        if share >= (_LIKELY if is_unopposed else _SURE):
            return candidates.senses[sense].definition
        return ", ".join(remarks[row])

    return [meaning(row) for row in range(len(terms))]
