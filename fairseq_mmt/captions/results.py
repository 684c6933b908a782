"""Joins a caption's finished sentences, and says what the picture changed in them."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from fairseq_mmt.captions.clean.captions import Cleaned
from fairseq_mmt.captions.requests import AmbiguousWord, ChangedWord, Translation
from fairseq_mmt.captions.senses.base import Decision
from fairseq_mmt.captions.values import Candidate
from fairseq_mmt.common.sentence import Box, Region, Sentence, each_box_once


class FinishedSentence(NamedTuple):
    """One sentence's restored translations, best first."""

    candidates: list[Candidate]
    without_picture: str | None
    decisions: Sequence[Decision] | None  # None where the engine decided, and does not say how
    notes: list[str]


def translations(
    caption: Sentence, cleaned: Cleaned, parts: Sequence[FinishedSentence]
) -> list[Translation]:
    """The caption's translations, best first. The nth joins the nth best of each sentence."""
    changes: list[ChangedWord] = []
    ambiguous, regions = [], {}
    whole_picture = Box(0, 0, *(caption.size or (0, 0)))
    for sentence, part in zip(cleaned.sentences, parts, strict=True):
        if part.decisions is None and part.without_picture:
            changes += _differences(part.without_picture, part.candidates[0].text)
        for decision in part.decisions or ():
            word, term, senses = decision.noun.text, decision.term.text, decision.senses
            at = cleaned.position(sentence, decision.noun.end - 1)
            if decision.reason:
                meaning = decision.weighed.meaning if decision.weighed else ""
                draft, reason, box = decision.own_word, decision.reason, decision.box
                changes.append(ChangedWord(word, at, term, draft, reason, senses, box, meaning))
            if decision.weighed and len(senses) > 1:
                ambiguous.append(AmbiguousWord(word, at, decision.weighed.translation, senses))
            if decision.is_seen:
                regions[at] = Region(decision.box or whole_picture, term, (at,), (at,))
    notes = tuple(dict.fromkeys([*cleaned.notes, *(note for part in parts for note in part.notes)]))
    unseen = [part.without_picture for part in parts]
    ranked = []
    for rank in range(max((len(part.candidates) for part in parts), default=1)):
        candidates = [part.candidates[min(rank, len(part.candidates) - 1)] for part in parts]
        texts = [candidate.text for candidate in candidates]
        text, length = cleaned.joined(texts), sum(map(len, texts))
        score = sum(candidate.score * len(candidate.text) for candidate in candidates)
        ranked.append(
            Translation(
                text,
                tuple(text.split()),
                score / max(length, 1),
                caption.words,
                each_box_once(regions.values()),
                caption.size,
                notes,
                changes=tuple(changes),
                without_picture=None if None in unseen else cleaned.joined(unseen),
                ambiguous=tuple(ambiguous),
            )
        )
    return ranked


def _differences(blind: str, seeing: str) -> Iterator[ChangedWord]:
    old, new = ([word.strip(".,;:!?") for word in text.split()] for text in (blind, seeing))
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            new_words, old_words = " ".join(new[new_start:new_end]), " ".join(old[start:end])
            yield ChangedWord(None, None, new_words, old_words, "picture", (), None)
