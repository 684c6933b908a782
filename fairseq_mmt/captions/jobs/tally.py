"""Counts how a job's rows ended, and says so in its last line."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.common.errors import warn

_MOST_SHOWN, _MOST_SHOWN_ALIKE = 20, 3  # of the rows' errors


@dataclass
class Tally:
    done: int = 0
    to_check: int = 0
    failed: int = 0
    corrections: int = 0  # which are among the others too
    first_failure: str = ""
    _shown: Counter[str] = field(default_factory=Counter)

    def shows(self, error: str) -> bool:
        """Whether to print a row's error. Each that is printed counts towards the limits."""
        if self._shown.total() == _MOST_SHOWN or self._shown[error] == _MOST_SHOWN_ALIKE:
            return False
        self._shown[error] += 1
        return True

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
        """Prints the summary, and returns the exit status."""
        if unshown := self.failed - self._shown.total():
            warn(
                f"the errors of {_rows(unshown)} more are not shown. An output with a column for "
                "errors has them all, and so has --json."
            )
        if self.failed:
            verb = "was" if self.failed == 1 else "were"
            advice = f" The rest are in {output}. The same command redoes only those."
            count = f"{_rows(self.failed)} {verb} not translated."
            summary = count + advice if output else count
            print(f"error: {self.first_failure} ({summary})", file=sys.stderr)
        line = f"{_rows(self.done + self.to_check + self.failed)}: {self.done:,} done, "
        line += f"{self.to_check:,} to be checked, {self.failed:,} failed"
        if self.corrections:
            line += f" ({_rows(self.corrections)} kept as corrected)"
        print(line, file=sys.stderr)
        return int(self.failed > 0)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
