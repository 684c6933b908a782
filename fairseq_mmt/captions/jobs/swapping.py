"""Puts a new output and its record in place as one step, wherever the job is stopped.

Beside the record of another output, every row that the translator renewed would look corrected.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_mmt.captions.corrections.written import Written
from fairseq_mmt.common.replacement import copy_access, hidden_beside, put_in_place
from fairseq_mmt.common.temporaries import remove


class Swap:
    """Uses fixed file names, so that the next job can finish or undo what a killed one began.

    ``new_record`` must appear whole, and only once ``new_output`` is whole.
    """

    def __init__(self, output: Path) -> None:
        self._output, self.record = output, Written.path_for(output)
        self.new_output = hidden_beside(output, "partial")
        self.new_record = hidden_beside(output, "partial-written")

    def is_of_a_job(self) -> bool:
        return self.record.exists() or self.new_record.exists()

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """The body makes both new files, and they are put in place when it ends well."""
        self._settle()
        try:
            yield
            put_in_place(self.new_output, self._output)
        finally:
            self._settle()

    def _settle(self) -> None:
        """Keeps the new record only if the new output is in place, and removes what is left."""
        if self.new_record.exists():
            # A folder is swapped by two renames, and this is between them.
            if self.new_output.is_dir() and not self._output.exists():
                put_in_place(self.new_output, self._output)
            if not self.new_output.exists():
                copy_access(self._output, self.new_record)
                self.new_record.replace(self.record)
        remove(self.new_record)  # first, or it would count
        remove(self.new_output)
