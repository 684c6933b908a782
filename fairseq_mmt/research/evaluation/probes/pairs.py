"""The result of a contrastive probe."""

from dataclasses import dataclass

import numpy as np

from fairseq_mmt.common.printed_table import Table

# Two translations that differ only in unknown words are equal but for rounding.
_TIE = 1e-4
CHANCE = 50.0  # in percent


@dataclass(frozen=True)
class Contrastive:
    items: int
    ties: int
    accuracy: float

    @classmethod
    def of(cls, margins: np.ndarray) -> "Contrastive":
        """From each item's score of the right translation, less that of the wrong one."""
        ties = np.abs(margins) < _TIE
        accuracy = 100 * np.where(ties, 0.5, margins > 0).mean()
        return cls(len(margins), int(ties.sum()), float(accuracy))

    def table(self) -> Table:
        rows = [["items", f"{self.items:,}"], ["ties, counted as half", f"{self.ties:,}"]]
        rows += [["% right", f"{self.accuracy:.2f}"], ["% right by chance", f"{CHANCE:.2f}"]]
        return Table(["contrastive pairs", ""], rows)
