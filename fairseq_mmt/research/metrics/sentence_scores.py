"""Metrics that give each sentence a number, and a test set the mean of those."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.text.metrics import Scale

# Python's float would also read "1_0", "nan" and digits of other scripts.
_NUMBER = re.compile(r"[+-]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


class SentenceMean(Scale):
    def __init__(self, name: str, title: str, settings: str, higher_is_better: bool = True) -> None:
        self.name, self.title, self._settings = name, title, settings
        self.higher_is_better = higher_is_better

    def statistics_of(self, runs: Sequence[Sequence[float]]) -> np.ndarray:
        """(runs, sentences, 2): each score, and a one to count it by."""
        scores = np.array(runs, np.float64)
        return np.stack([scores, np.ones_like(scores)], axis=-1)

    def score(self, totals: np.ndarray) -> float:
        return float(totals[0] / totals[1])

    def settings(self) -> str:
        return self._settings


def read_sentence_scores(path: Path) -> list[float]:
    scores = []
    for number, line in enumerate(read_lines(path), 1):
        if not _NUMBER.fullmatch(text := line.strip()) or not math.isfinite(float(text)):
            raise InputError(
                f"{path}, line {number}: each line must be one number, like 0.83, but this is "
                f"{text[:40]!r}. Write a decimal point, and no header or other column."
            )
        scores.append(float(text))
    return scores
