"""Metrics as statistics that add up over sentences, and sacreBLEU's three in that form."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import sacrebleu

# One list of sentences for each reference translation.
References = Sequence[Sequence[str]]


class Scale(ABC):
    """From the statistics of sentences to the score of a test set."""

    name: str
    title: str
    higher_is_better = True
    digits = 2  # after the decimal point
    chance: float | None = None  # the score of a guess, where the metric has one

    @abstractmethod
    def score(self, totals: np.ndarray) -> float:
        """The score for a sum of rows of statistics. Our own metrics go from 0 to 100."""

    @abstractmethod
    def settings(self) -> str:
        """What the score depends on besides the text, once ``statistics`` has run."""


class Metric(Scale):
    """A scale that takes its statistics from the text."""

    most_words: int | None = None  # in a sentence, if it is too slow for long ones

    @abstractmethod
    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        """One row of counts for each sentence."""


class _SacreBleuMetric(Metric):
    """Wraps the two private methods that sacreBLEU's own significance tests use."""

    _metric: sacrebleu.metrics.base.Metric

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        return np.array(self._metric._extract_corpus_statistics(outputs, references), np.float64)

    def score(self, totals: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def settings(self) -> str:
        return str(self._metric.get_signature())


class Bleu(_SacreBleuMetric):
    name, title = "bleu", "BLEU"

    def __init__(self, tokenize: str = "none") -> None:
        self._metric = sacrebleu.BLEU(tokenize=tokenize, force=True)


class Chrf(_SacreBleuMetric):
    name, title = "chrf", "chrF"

    def __init__(self) -> None:
        self._metric = sacrebleu.CHRF()


class Ter(_SacreBleuMetric):
    name, title = "ter", "TER"
    higher_is_better = False
    most_words = 250  # its time grows with the cube of a sentence's length

    def __init__(self, case_sensitive: bool = False) -> None:
        self._metric = sacrebleu.TER(case_sensitive=case_sensitive)
