"""Finds a source word's translation in the reference, with IBM Model 1 (Brown et al. 1993)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

_ITERATIONS = 5
# Below this product of both directions' probabilities, a word has no translation of its own.
_LEAST_STRENGTH = 1e-3


class Lexicon:
    def __init__(self, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]) -> None:
        self._source_ids, source_counts = _counts(sources)
        self._target_ids, target_counts = _counts(targets)
        forward = _model_one(source_counts, target_counts)
        self._strength = csr_array(forward.multiply(_model_one(target_counts, source_counts).T))

    def translation(self, word: str, reference: Sequence[str]) -> str | None:
        known = [target for target in reference if target in self._target_ids]
        if word not in self._source_ids or not known:
            return None
        columns = [self._target_ids[target] for target in known]
        strengths = self._strength[[self._source_ids[word]] * len(known), columns]
        return known[strengths.argmax()] if strengths.max() >= _LEAST_STRENGTH else None


def _counts(sentences: Sequence[Sequence[str]]) -> tuple[dict[str, int], csr_array]:
    """A (sentences, words) table. Column 0 is the empty word, which every sentence has once."""
    ids = {"": 0}
    cells = [
        (row, ids.setdefault(word, len(ids)))
        for row, words in enumerate(sentences)
        for word in ("", *words)
    ]
    return ids, csr_array((np.ones(len(cells)), np.array(cells).T))


def _model_one(sources: csr_array, produced: csr_array) -> csr_array:
    """The probability of each produced word for each source word."""
    cells = produced.tocoo()
    real = cells.col > 0
    # One entry for each produced word of a sentence with each source word of that sentence.
    pairs = sources[cells.row[real]].tocoo()
    occurrence, times = pairs.row, cells.data[real]
    keys = pairs.col.astype(np.int64) * produced.shape[1] + cells.col[real][occurrence]
    distinct, entry = np.unique(keys, return_inverse=True)
    rows, columns = np.divmod(distinct, produced.shape[1])
    probabilities = np.ones(len(distinct))
    for _ in range(_ITERATIONS):
        weights = probabilities[entry] * pairs.data
        shares = weights * (times / np.bincount(occurrence, weights))[occurrence]
        counts = np.bincount(entry, shares)
        probabilities = counts / np.bincount(rows, counts)[rows]
    return csr_array((probabilities, (rows, columns)), (sources.shape[1], produced.shape[1]))
