"""What every engine offers."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from fairseq_mmt.captions.values import Candidate, Reader, Source, Task
from fairseq_mmt.common.errors import InputError


class Engine(Protocol):
    reader: Reader
    attempts: int  # how often a sentence is worth trying
    # Whether it can be told a person's gender and how to address the reader.
    takes_wishes: bool
    is_repeatable: bool  # whether a task always gets the same candidates

    def check_size(self, source: Source) -> None:
        """Raises an ``InputError`` for a sentence that is too long."""

    def look(self, photo: Image.Image) -> bytes | None:
        """The photograph in the form that ``Task.picture`` takes. None if the engine cannot see."""

    def translate(self, tasks: Sequence[Task], nbest: int) -> list[list[Candidate] | InputError]:
        """For each task its candidates, the best first. An error costs only its own task."""

    def marked(self, source: Source, candidate: Candidate) -> str:
        """The text with ``span_marks``, for those spans whose words can be found in it."""
