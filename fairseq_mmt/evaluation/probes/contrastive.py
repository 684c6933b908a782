"""Does the picture make its own translation likelier than the other one (Futeral et al. 2023)?"""

from dataclasses import dataclass

import numpy as np

from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.support.errors import warn
from fairseq_mmt.support.tables import Table

# Two translations that differ only in unknown words are equal but for rounding.
_TIE = 1e-4


@dataclass(frozen=True)
class Contrastive:
    items: int
    ties: int
    accuracy: float

    def table(self) -> Table:
        rows = [["items", f"{self.items:,}"], ["ties, counted as half", f"{self.ties:,}"]]
        return Table(["contrastive pairs", ""], [*rows, ["% right", f"{self.accuracy:.2f}"]])


def contrastive(probed: ProbedModel) -> Contrastive:
    examples, contrasts = probed.examples, probed.links.text.contrasts
    if probed.reads and (lacking := len(examples) - len(probed.with_pictures())):
        warn(f"{lacking:,} of {len(examples):,} items are scored without a picture")
    right = np.divide(*probed.log_probabilities(examples))
    wrong = np.divide(
        *probed.log_probabilities(examples, [contrasts[e.sentence] for e in examples])
    )
    ties = np.abs(right - wrong) < _TIE
    accuracy = 100 * np.where(ties, 0.5, right > wrong).mean()
    return Contrastive(len(examples), int(ties.sum()), float(accuracy))
