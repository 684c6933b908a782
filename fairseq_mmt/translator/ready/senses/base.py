"""What the senses stage offers, and what it asks of an engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fairseq_mmt.corpus.sentence import Box, Sentence
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.values import Candidate, Noun, Slot
from fairseq_mmt.translator.requests import WeighedSense

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image


class View(NamedTuple):
    """The picture's vector for a noun: of its box, or of the whole."""

    vector: "np.ndarray"
    box: Box | None = None


class Scene(NamedTuple):
    """A caption's sentences with their photograph."""

    sources: Sequence[str]
    photo: "Image.Image | None"
    caption: Sentence  # its words, and the boxes that the user gave them
    has_own_boxes: bool
    position: Callable[[int, int], int]  # of a source's character, among those words
    gender: str | None = None


class Reading(NamedTuple):
    """All that is needed of one sentence's picture, which can then be freed."""

    nouns: Sequence[Noun] = ()
    views: Mapping[Noun, View] = {}
    caption: str = ""
    gender: str | None = None
    notes: tuple[str, ...] = ()


class Decision(NamedTuple):
    noun: Noun
    term: Term
    own_word: str  # the translator's
    reason: str | None  # None: the picture shows the translator's own word
    senses: tuple[WeighedSense, ...]
    box: Box | None


class Choice(NamedTuple):
    candidates: list[Candidate]
    without_picture: Candidate | None = None  # where this stage knows it
    decisions: Sequence[Decision] = ()
    notes: tuple[str, ...] = ()


class Senses(Protocol):
    def read(self, scene: Scene) -> list[Reading]: ...

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice: ...

    def load_all(self) -> None: ...


class LeftToTheEngine:
    """For an engine that sees the picture and reads the glossary itself."""

    def read(self, scene: Scene) -> list[Reading]:
        unused = ("a server sees the whole picture, so the boxes are not used",)
        return [Reading(notes=unused * bool(scene.caption.regions)) for _ in scene.sources]

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice:
        return Choice(drafts)

    def load_all(self) -> None:
        pass


class Writer(Protocol):
    """An engine's help in finding a noun in a translation, and in putting another there."""

    def listed_slot(
        self, source: str, noun: Noun, translation: str, terms: Iterable[Term]
    ) -> Slot | None: ...

    def aligned_slot(self, source: str, noun: Noun, translation: str) -> Slot | None: ...

    def rewritten(
        self,
        source: str,
        noun: Noun,
        translation: str,
        slot: Slot | None,
        term: Term,
        cue: str = "",
    ) -> str | None: ...

    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]: ...
