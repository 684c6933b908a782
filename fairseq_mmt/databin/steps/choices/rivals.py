"""Tells rival translations from synonyms, by how far the describers of one photograph agree.

Describers say "Leute" and "Menschen" of the same photograph, so no picture can choose between
those. Where one says "Hut", the others seldom say "Mütze".
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fairseq_mmt.databin.stored.choice_lexicon import known_ending

# The target-language descriptions of one picture, each as its set of lower-cased words.
Described = Sequence[Collection[str]]
_FEWEST_USES = 8
# Two words are synonyms if describers mix them half as often as they agree on each.
_MIXED = 0.5
# A word that stands beside a translation this often names another thing: "Spieler" and "Trikot".
_SIDE_BY_SIDE = 0.2
_MAJORITY = 2 / 3


class Sorted(NamedTuple):
    rivals: dict[str, float]  # each one's share of their uses
    synonyms: dict[str, str]  # the rival that each stands for
    agreement: float = 0  # of two describers on a rival, beyond chance: Scott's pi


def sort_candidates(
    forms: Mapping[str, Collection[str]], usual: str, pictures: Iterable[Described]
) -> Sorted:
    """Sorts the candidates in ``forms`` by their use in the descriptions of ``pictures``.

    Of several synonyms, the translators' ``usual`` word stays, or else the describers' commonest.
    """
    names = sorted(forms)
    numbers = {form: number for number, name in enumerate(names) for form in forms[name]}
    ending_of = cache(lambda word: known_ending(word, numbers))
    # How often two candidates are in one description, and in two of one picture.
    together, apart = np.zeros((2, len(names), len(names)))
    for descriptions in pictures:
        uses = np.zeros((len(descriptions), len(names)))
        for row, words in zip(uses, descriptions, strict=True):
            row[[ending.number for ending in map(ending_of, words) if ending]] = 1
        together += uses.T @ uses
        alone = uses[uses.sum(axis=1) == 1].sum(axis=0)
        apart += np.outer(alone, alone) - np.diag(alone)
    counts, agreeing = np.diag(together), np.diag(apart)
    mixed = apart / np.sqrt(np.outer(agreeing, agreeing) + 1)
    rivals: list[int] = []
    synonyms = {}
    for number in sorted(range(len(names)), key=lambda n: (names[n] != usual, -counts[n])):
        name = names[number]
        is_rare = counts[number] < _FEWEST_USES
        if is_rare or together[number, rivals].sum() > _SIDE_BY_SIDE * counts[number]:
            continue
        if any(name.endswith(names[rival]) for rival in rivals):
            continue  # a compound, which counts as that rival
        alike = [r for r in rivals if names[r].endswith(name) or mixed[number, r] >= _MIXED]
        if alike:
            synonyms[name] = names[max(alike, key=mixed[number].__getitem__)]
        elif agreeing[number]:
            rivals.append(number)
    shares = {names[number]: counts[number] / counts[rivals].sum() for number in rivals}
    return Sorted(shares, synonyms, _agreement(apart[np.ix_(rivals, rivals)]))


def _agreement(pairs: np.ndarray) -> float:
    """Scott's pi, from how often one describer used word i and another word j."""
    if len(pairs) < 2:
        return 0
    chance = ((pairs.sum(axis=0) / pairs.sum()) ** 2).sum()
    return float((np.trace(pairs) / pairs.sum() - chance) / (1 - chance))


def majority(votes: Counter[int]) -> int | None:
    """The translation that two in three of the describers who named the thing used."""
    number, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
    return number if count >= _MAJORITY * votes.total() else None
