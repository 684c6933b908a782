"""The source words whose translation the photograph decides, each with its translations."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from fairseq_mmt.common.records import Record

# In place of a translation's number: the target has only a synonym of one, or has neither.
SYNONYM, ABSENT = -1, -2
SHORTEST_COMPOUND_END = 3


class Translation(Record):
    word: str  # as describers spell it: "Hut"
    forms: list[str]  # in lower case: "hut", "hüte"
    # Other source words that it usually translates: "cap" for the "Kappe" of "hat".
    also_for: list[str]
    photographs: int = 0  # of train, whose label it is


class Ending(NamedTuple):
    """How a target word ends: "Strohhut" is "Stroh" and a form of "Hut"."""

    number: int  # of a translation, or SYNONYM
    start: str


def known_ending(word: str, numbers: Mapping[str, int]) -> Ending | None:
    """The longest of the lower-case forms in ``numbers`` that ``word`` ends with."""
    for cut in range(max(1, len(word) - SHORTEST_COMPOUND_END + 1)):
        if (number := numbers.get(word[cut:].lower())) is not None:
            return Ending(number, word[:cut])
    return None


class OpenWord(Record):
    word: str  # its lemma
    spellings: list[str]
    translations: list[Translation]
    # Forms of further translations, which describers use for the same things as one of those.
    synonyms: list[str] = []  # noqa: RUF012, as pydantic copies it

    @cached_property
    def _numbers(self) -> dict[str, int]:
        forms = {f: n for n, rival in enumerate(self.translations) for f in rival.forms}
        return dict.fromkeys(self.synonyms, SYNONYM) | forms

    def ending_of(self, target_word: str) -> Ending | None:
        return known_ending(target_word, self._numbers)

    def numbers_in(self, target: Iterable[str]) -> set[int]:
        """The numbers of the translations that a target sentence uses."""
        return {ending.number for ending in map(self.ending_of, target) if ending} - {SYNONYM}


class Slot(NamedTuple):
    """An open word of a source sentence, and what the target has for it."""

    source_position: int
    word: OpenWord
    target_position: int | None
    written: int  # a translation's number, SYNONYM or ABSENT


class ChoiceLexicon(Record):
    words: list[OpenWord]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each open word's place in ``words``, by its spellings."""
        return {s: number for number, word in enumerate(self.words) for s in word.spellings}

    def open_words(self, source: Sequence[str]) -> dict[int, OpenWord]:
        """The sentence's open words, by position."""
        return {at: self.words[self.numbers[w]] for at, w in enumerate(source) if w in self.numbers}

    def slots(self, source: Sequence[str], target: Sequence[str]) -> list[Slot]:
        """Pairs each open word with a target word of its own, nearest positions first."""
        open_words = self.open_words(source)
        matches = sorted(
            (abs(at / len(source) - place / len(target)), at, place, ending.number)
            for at, word in open_words.items()
            for place, ending in enumerate(map(word.ending_of, target))
            if ending
        )
        slots = {at: Slot(at, word, None, ABSENT) for at, word in open_words.items()}
        taken = set()
        for _, at, place, number in matches:
            if slots[at].target_position is None and place not in taken:
                slots[at] = Slot(at, open_words[at], place, number)
                taken.add(place)
        return list(slots.values())
