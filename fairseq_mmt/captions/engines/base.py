"""What every engine offers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from fairseq_mmt.captions.values import Candidate, Reader, Source, Task
from fairseq_mmt.common.errors import InputError

if TYPE_CHECKING:
    from PIL import Image


class Engine(Protocol):
    reader: Reader
    attempts: int  # after which another would bring nothing new
    # Whether it can be told a person's gender and how to address the reader.
    takes_wishes: bool

    def check_size(self, source: Source) -> None:
        """Raises an ``InputError`` for a sentence that is too long."""

    def look(self, photo: "Image.Image") -> bytes | None:
        """What it needs of a photograph, if it can see."""

    def translate(self, tasks: Sequence[Task], nbest: int) -> list[list[Candidate] | InputError]:
        """For each task its candidates, the best first. An error costs only its own task."""

    def marked(self, source: Source, candidate: Candidate) -> str:
        """The text with ``span_marks``, for those spans whose words can be found in it."""
