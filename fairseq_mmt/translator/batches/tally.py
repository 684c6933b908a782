"""Counts how a job's rows ended, and says so in its last line."""

import sys
from dataclasses import dataclass
from pathlib import Path

from fairseq_mmt.translator.batches.rows import Outcome


@dataclass
class Tally:
    done: int = 0
    to_check: int = 0
    failed: int = 0
    corrections: int = 0  # which are among the others too
    first_failure: str = ""

    def add(self, outcome: Outcome, place: str) -> None:
        self.corrections += outcome.is_correction
        if outcome.error:
            self.failed += 1
            self.first_failure = self.first_failure or f"{place}: {outcome.error}"
        elif outcome.notes:
            self.to_check += 1
        else:
            self.done += 1

    def report(self, output: Path | None) -> int:
        """Gives the exit status."""
        if self.failed:
            verb = "was" if self.failed == 1 else "were"
            advice = f" The rest are in {output}. The same command redoes only those." * bool(
                output
            )
            count = f"{_rows(self.failed)} {verb} not translated."
            print(f"error: {self.first_failure} ({count}{advice})", file=sys.stderr)
        line = f"{_rows(self.done + self.to_check + self.failed)}: {self.done:,} done, "
        line += f"{self.to_check:,} to be checked, {self.failed:,} failed"
        if self.corrections:
            line += f" ({_rows(self.corrections)} kept as corrected)"
        print(line, file=sys.stderr)
        return int(self.failed > 0)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
