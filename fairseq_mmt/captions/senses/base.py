"""What the senses stage offers, and what it asks of an engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.requests import WeighedSense
from fairseq_mmt.captions.values import Candidate, Noun, Slot, TermChange
from fairseq_mmt.common.sentence import Box, Sentence


class View(NamedTuple):
    """The vector of the picture that a noun is looked for in: its box, or the whole."""

    vector: np.ndarray
    unrelated: float  # its usual score for a text that has nothing to do with it
    box: Box | None = None


PendingView = Callable[[], View]  # waits until the picture is embedded


class Scene(NamedTuple):
    """A caption's sentences with their photograph."""

    sources: Sequence[str]
    photo: Image.Image | None
    caption: Sentence  # its words, and the boxes that the user gave them
    has_own_boxes: bool
    position: Callable[[int, int], int]  # of a source's character, among those words
    gender: str | None = None
    terms: Mapping[int, str] = {}  # that the user asks for, by the position of their word


class Reading(NamedTuple):
    """A sentence's nouns and its picture's vectors, so that the picture itself can be freed."""

    nouns: Sequence[Noun] = ()
    views: Mapping[Noun, PendingView] = {}
    caption: str = ""
    gender: str | None = None
    notes: tuple[str, ...] = ()
    asked: Mapping[Noun, str] = {}
    is_weighed: bool = True  # False where there is no dictionary to take senses from


class Decision(NamedTuple):
    noun: Noun
    term: Term
    reason: str | None  # None: the translator's own word stays
    own_word: str = ""
    senses: tuple[WeighedSense, ...] = ()
    weighed: WeighedSense | None = None  # the one of ``senses`` that is the term's
    box: Box | None = None
    is_seen: bool = False


class Choice(NamedTuple):
    candidates: list[Candidate]
    without_picture: Candidate | None = None  # where this stage knows it
    decisions: Sequence[Decision] = ()
    notes: tuple[str, ...] = ()


class Senses(Protocol):
    def read(self, scene: Scene) -> list[Reading]: ...

    def look_ahead(self, sentences: Sequence[tuple[str, Reading]]) -> None:
        """Does the part of ``choose`` that needs no draft. It may run beside the engine."""

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice: ...

    def load_all(self) -> None: ...


class LeftToTheEngine:
    """Chooses no senses, for an engine that sees the picture and reads the glossary itself."""

    def read(self, scene: Scene) -> list[Reading]:
        unused = ("a server sees the whole picture, so the boxes are not used",)
        notes = unused * bool(scene.caption.regions)
        notes += ("a server is given terms only through a glossary",) * bool(scene.terms)
        return [Reading(notes=notes) for _ in scene.sources]

    def look_ahead(self, sentences: Sequence[tuple[str, Reading]]) -> None:
        pass

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice:
        return Choice(drafts)

    def load_all(self) -> None:
        pass


class Writer(Protocol):
    """An engine's help in finding a noun in a translation, and in putting another there."""

    inflects: bool  # whether it can make a term plural by itself

    def listed_slot(
        self, source: str, noun: Noun, translation: str, terms: Iterable[Term]
    ) -> Slot | None: ...

    def aligned_slot(self, source: str, noun: Noun, translation: str) -> Slot | None: ...

    def with_gender(self, term: Term) -> Term:
        """The term with the gender that the translator would give it."""

    def fluency(
        self, source: str, noun: Noun, translation: str, slot: Slot, terms: Sequence[Term]
    ) -> list[float]:
        """The log-probability of the translation with each term in the slot."""

    def rewritten(self, change: TermChange) -> str | None:
        """The changed translation. None if the term does not go in, or an earlier one is lost."""

    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]: ...
