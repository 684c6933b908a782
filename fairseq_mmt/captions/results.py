"""Joins a caption's finished sentences, and says what the picture changed in them."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from fairseq_mmt.captions.clean.captions import Cleaned
from fairseq_mmt.captions.requests import AmbiguousWord, ChangedWord, Translation
from fairseq_mmt.captions.senses.base import Decision
from fairseq_mmt.captions.values import Candidate
from fairseq_mmt.common.sentence import Box, Region, Sentence, each_box_once


class Written(NamedTuple):
    """One sentence's restored translations, best first."""

    candidates: list[Candidate]
    without_picture: str | None
    decisions: Sequence[Decision] | None  # None where the engine decided, and does not say how
    notes: list[str]


def translations(
    caption: Sentence, cleaned: Cleaned, written: Sequence[Written]
) -> list[Translation]:
    """A caption's second best has the second best of each of its sentences, and so on."""
    changes: list[ChangedWord] = []
    ambiguous, regions = [], {}
    for sentence, own in zip(cleaned.sentences, written, strict=True):
        if own.decisions is None and own.without_picture:
            changes += _differences(own.without_picture, own.candidates[0].text)
        for each in own.decisions or ():
            word, term, senses = each.noun.text, each.term.text, each.senses
            at = cleaned.position(sentence, each.noun.end - 1)
            if each.reason:
                meaning = each.weighed.meaning if each.weighed else ""
                changes.append(
                    ChangedWord(
                        word, at, term, each.own_word, each.reason, senses, each.box, meaning
                    )
                )
            if each.weighed and len(senses) > 1:
                ambiguous.append(AmbiguousWord(word, at, each.weighed.translation, senses))
            if each.is_seen:
                regions[at] = Region(
                    each.box or Box(0, 0, *(caption.size or (0, 0))), term, (at,), (at,)
                )
    notes = tuple(dict.fromkeys([*cleaned.notes, *(note for own in written for note in own.notes)]))
    unseen = [own.without_picture for own in written]
    found = []
    for rank in range(max((len(own.candidates) for own in written), default=1)):
        chosen = [own.candidates[min(rank, len(own.candidates) - 1)] for own in written]
        text, length = cleaned.joined([e.text for e in chosen]), sum(len(e.text) for e in chosen)
        found.append(
            Translation(
                text,
                tuple(text.split()),
                sum(each.score * len(each.text) for each in chosen) / max(length, 1),
                caption.words,
                each_box_once(regions.values()),
                caption.size,
                notes,
                changes=tuple(changes),
                without_picture=None if None in unseen else cleaned.joined(unseen),
                ambiguous=tuple(ambiguous),
            )
        )
    return found


def _differences(blind: str, seeing: str) -> Iterator[ChangedWord]:
    old, new = ([word.strip(".,;:!?") for word in text.split()] for text in (blind, seeing))
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            chosen, instead_of = " ".join(new[new_start:new_end]), " ".join(old[start:end])
            yield ChangedWord(None, None, chosen, instead_of, "picture", (), None)
