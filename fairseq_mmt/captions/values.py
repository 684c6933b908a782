"""The plain values that travel between the stages."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.wishes import Wishes

_AGREEMENT_WEIGHT = 1.5  # in bits a token


class Reader(NamedTuple):
    """What an engine can read. The defaults are those of a language model, which reads anything."""

    # Whether it takes only one sentence at a time, in ordinary case and with no abbreviations.
    needs_plain_sentences: bool = False
    can_read: Callable[[str], bool] = lambda _: True
    # How many pieces its vocabulary cuts a word into. "Baker" has fewer than "baker".
    pieces: Callable[[str], int] = lambda _: 1
    # Whether it knows a phrase with its capitals, as "Red Bull" but not "Red Leather".
    knows_name: Callable[[str], bool] = lambda _: False


class Fact(NamedTuple):
    """A part of a source that its translation must have."""

    kind: Literal["number", "measure", "name", "kept term", "term", "stand-in"]
    start: int
    end: int
    shown: str  # in a note
    pattern: str  # a regular expression that a right translation matches
    # Its translation, to be put in by force. None where no one form will do.
    rendering: str | None = None


class Source(NamedTuple):
    """A sentence as an engine gets it."""

    text: str
    facts: tuple[Fact, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()  # of the words inside each pair of tags, outer first
    verbatim: frozenset[str] = frozenset()  # names and quotations, which may stay untranslated


class Task(NamedTuple):
    source: Source
    wishes: Wishes = Wishes()
    picture: bytes | None = None  # as the engine's ``look`` gave it
    attempt: int = 0  # how many earlier attempts have failed
    unwanted: tuple[str, ...] = ()  # the words for which those attempts were refused
    was_misaddressed: bool = False  # with du for Sie, or the other way round


class Candidate(NamedTuple):
    text: str
    score: float = 0.0  # log-probability per token, in bits
    flaw: str | None = None  # that the engine knows of, such as "was cut off"
    marked: str | None = None  # with ``span_marks``, if the engine wrote those along with the text
    agreement: float = 1.0  # with the engine's other candidates, from 0 to 1

    @property
    def merit(self) -> float:
        """The value that ranks candidates: the higher, the better."""
        return self.score + _AGREEMENT_WEIGHT * self.agreement


def span_marks(number: int) -> tuple[str, str]:
    """Two characters of private use, for where a span of the source starts and ends."""
    return chr(0xE000 + 2 * number), chr(0xE001 + 2 * number)


class Noun(NamedTuple):
    text: str
    start: int  # in its sentence's characters
    lemma: str
    is_plural: bool
    phrase: str  # from its first modifier on
    modifiers: int
    has_determiner: bool
    role: str | None
    has_verb: bool  # that agrees with it
    # The word before it, where both make a compound: "tennis" of "tennis ball".
    compound: str = ""
    listed_as: str | None = None  # in the glossary
    # What else the sentence calls it: "father" for the teacher of "My father is a teacher".
    equals: tuple[str, ...] = ()
    is_named: bool = False  # as the teacher of "Maria is a teacher"
    is_title: bool = False  # before a name, where only its gender may change
    # A glossary's word may be a "verb", an "adjective", a "name" or a compound's "first part".
    use: str = "noun"

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Slot(NamedTuple):
    """Where a translation has a noun. ``start`` is after a compound's first part."""

    word_start: int
    start: int
    end: int
    term: Term


class TermChange(NamedTuple):
    """A request to put ``term`` into a translation, for one of its source's nouns."""

    source: str
    noun: Noun
    translation: str
    slot: Slot | None  # None if the noun was not found in the translation
    term: Term
    others: Mapping[Noun, Term]  # terms that were put in before, and must stay
