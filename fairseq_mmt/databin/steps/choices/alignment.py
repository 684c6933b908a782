"""Aligns words by IBM Model 2 with a pull to the diagonal (Dyer et al. 2013)."""

from collections.abc import Sequence

import numpy as np

Words = Sequence[str]
UNALIGNED = -1
_ITERATIONS = 6
_TENSION = 3.0
_EMPTY_WORD_SHARE = 0.08


def align(sources: Sequence[Words], targets: Sequence[Words]) -> list[np.ndarray]:
    """For each source word, the position of the target word that it comes from, or UNALIGNED."""
    source_ids: dict[str, int] = {}
    target_ids = {"": 0}
    keys, priors, widths = [], [], []
    for source, target in zip(sources, targets, strict=True):
        rows = np.array([source_ids.setdefault(w, len(source_ids)) for w in source], np.int64)
        columns = np.array([target_ids.setdefault(w, len(target_ids)) for w in ("", *target)])
        keys.append((columns << 32 | rows[:, None]).ravel())
        priors.append(_prior(len(source), len(target)).ravel())
        widths += [len(columns)] * len(rows)
    # A cell is one source word of one sentence, with one of the target words that it may come from.
    word_pairs, pair_of_cell = np.unique(np.concatenate(keys), return_inverse=True)
    target_of_pair, prior = word_pairs >> 32, np.concatenate(priors)
    word_of_cell = np.repeat(np.arange(len(widths)), widths)
    probabilities = np.ones(len(word_pairs))
    for _ in range(_ITERATIONS):
        weights = prior * probabilities[pair_of_cell]
        weights /= np.bincount(word_of_cell, weights)[word_of_cell]
        counts = np.bincount(pair_of_cell, weights)
        probabilities = counts / np.bincount(target_of_pair, counts)[target_of_pair]
    tables = np.split(weights, np.cumsum([len(cells) for cells in keys])[:-1])
    return [
        table.reshape(-1, len(target) + 1).argmax(axis=1) - 1
        for table, target in zip(tables, targets, strict=True)
    ]


def _prior(rows: int, columns: int) -> np.ndarray:
    """(rows, 1 + columns), with the empty word first."""
    places = [(np.arange(count) + 0.5) / max(count, 1) for count in (rows, columns)]
    near = np.exp(-_TENSION * np.abs(places[0][:, None] - places[1]))
    near *= (1 - _EMPTY_WORD_SHARE) / near.sum(axis=1, keepdims=True).clip(min=1e-9)
    return np.pad(near, ((0, 0), (1, 0)), constant_values=_EMPTY_WORD_SHARE)
