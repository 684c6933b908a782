"""The paper's aligner (section 3.3): a noun goes to the box whose label is most like it."""

from collections.abc import Callable, Sequence

import numpy as np

from fairseq_mmt.common.sentence import Region
from fairseq_mmt.databin.steps.linking.mentions import Mention
from fairseq_mmt.databin.stored.vectors import unit_length, words_of_label
from fairseq_mmt.text.moses import unescape

# A word's vector of length 1, or zeros.
VectorOf = Callable[[str], np.ndarray]
_TIE = 1e-6


def align(
    words: Sequence[str], nouns: Sequence[Mention], boxes: Sequence[Region], vector_of: VectorOf
) -> list[Region]:
    """Each noun's box, with the noun on it. Of equally good boxes the largest wins."""
    named = [(box, parts) for box in boxes if (parts := words_of_label(box.label))]
    if not named:
        return []
    labels = unit_length(np.stack([sum(map(vector_of, parts)) for _, parts in named]))
    regions = []
    for noun in nouns:
        cosines = np.where(labels.any(axis=1), labels @ vector_of(unescape(words[noun.head])), -2)
        if not (cosines[cosines > -2]).any():
            continue  # the noun or every label lacks a vector
        best = (named[at][0] for at in np.flatnonzero(cosines >= cosines.max() - _TIE))
        box = max(best, key=lambda region: region.box.area)
        regions.append(Region(box.box, box.label, noun.tokens, (noun.head,)))
    return regions
