"""Spot: decides from the picture which sense of each noun to write.

The evidence for a change is how much better the picture shows the new word than the old, plus how
much better it shows the new sentence. A mere synonym may gain as a word, but not as a sentence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairseq_mmt.translator.ready.glossary import glossary_key
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.senses.base import Decision, Reading, View, Writer
from fairseq_mmt.translator.ready.senses.candidates import Candidates
from fairseq_mmt.translator.ready.senses.gender import contradicts, may_guess
from fairseq_mmt.translator.ready.senses.parts import Parts
from fairseq_mmt.translator.ready.values import Noun, Slot
from fairseq_mmt.translator.requests import WeighedSense

# The image-text model reads 64 tokens, so a long sentence is shown around the noun.
_CHARACTERS_BEFORE = 120


@dataclass(frozen=True)
class Thresholds:
    """In the image-text model's scaled cosines. benchmarks/ready/tuning.py chose them."""

    seen: float = 9.0  # that a term must reach
    word_gain: float = 1.0  # over the translator's own word, for a term to be tried
    # Taken off the translator's word if the dictionary lacks it, or it is the source's word.
    doubt: float = 3.0
    narrowing: float = 1.0  # taken off a compound's term, which says more than the source does
    evidence: float = 3.0  # that a change needs
    # A translation that fits the picture better than this needs that much more, by half.
    good_fit: float = 12.0
    per_nat: float = 0.1  # what the translator's log-probability counts for as evidence
    # Among the terms with enough evidence, beside the word's own gain: how common it is, how
    # well its sentence fits the picture, and that sentence's log-probability.
    rank_per_zipf: float = 1.0
    rank_per_fit: float = 0.5
    rank_per_nat: float = 0.3
    tried: int = 3
    gender_gain: float = 1.0


class SenseChooser:
    def __init__(self, parts: Parts, writer: Writer, thresholds: Thresholds) -> None:
        self._parts, self._rewriter, self._limits = parts, writer, thresholds

    def choose(
        self, source: str, translation: str, reading: Reading
    ) -> tuple[str, list[Decision], list[str]]:
        """Noun by noun, with notes. One with no view is changed only by the glossary or a wish."""
        decisions: list[Decision] = []
        notes = []

        def take(new: str, decision: Decision | None) -> str:
            # Writing the rest again must not undo what was decided for another noun.
            others = [each.term.text for each in decisions if each.reason and each.noun != noun]
            if decision and all(text.lower() in new.lower() for text in others):
                decisions.append(decision)
                return new
            return translation

        for noun in reading.nouns:
            view, gender = reading.views.get(noun), reading.gender
            if noun.listed_as or view:
                translation = take(*self._by_sense(source, noun, translation, view))
            if gender and self._parts.candidates(noun).is_person:
                if contradicts(reading.caption, noun, gender):
                    notes.append(f'the caption says that "{noun.text}" is not {gender}')
                    continue
                translation = take(*self._by_gender(source, noun, translation, None, gender))
                if self._written_gender(source, noun, translation) != gender:
                    notes.append(f'"{noun.text}" could not be made {gender}')
            elif view and self._guesses and may_guess(reading.caption, noun):
                translation = take(*self._by_gender(source, noun, translation, view, None))
        return translation, decisions, notes

    @property
    def _guesses(self) -> bool:
        return self._parts.settings.guess_gender and self._parts.lang == "en"

    def repeat(self, source: str, translation: str, decisions: Sequence[Decision]) -> str | None:
        """The same changes in another of the translator's hypotheses."""
        for noun, term, _, reason, *_ in decisions:
            slot = reason and self._slot(source, noun, translation, self._parts.candidates(noun))
            if reason and not (slot and slot.term.text == term.text):
                new = self._rewriter.rewritten(source, noun, translation, slot or None, term)
                if new is None:
                    return None
                translation = new
        return translation

    def _slot(self, source: str, noun: Noun, translation: str, own: Candidates) -> Slot | None:
        slot = self._rewriter.listed_slot(source, noun, translation, own.known)
        if slot or noun.compound or " " in noun.text:
            return slot  # one word of it may be all that is found
        slot = self._rewriter.aligned_slot(source, noun, translation)
        # A compound that opens with one of its translations holds another word's too.
        return None if slot and own.opens(slot.term.text) else slot

    def _seen(self, terms: Sequence[Term], view: View) -> dict[Term, float]:
        vectors = self._parts.image_text.words([*map(self._parts.grammar.named, terms)])
        return dict(zip(terms, (vectors @ view.vector).tolist(), strict=True))

    def _by_sense(
        self, source: str, noun: Noun, translation: str, view: View | None
    ) -> tuple[str, Decision | None]:
        own, limits = self._parts.candidates(noun), self._limits
        if own.is_binding:
            return self._by_glossary(source, noun, translation, view, own)
        if view is None or not own.offered or own.is_fixed_compound:
            return translation, None
        seen = self._seen(list(own.offered), view)
        if max(seen.values()) < limits.seen:
            return translation, None
        if not (slot := self._slot(source, noun, translation, own)):
            return translation, None
        word = translation[slot.word_start : slot.end]
        forms = [slot.term, slot.term._replace(text=word)][: 1 + (slot.start > slot.word_start)]
        current = max(self._seen(forms, view).values())
        senses = _weighed({**seen, slot.term: current})
        bar = current - limits.doubt * own.is_doubtful(slot.term)
        gains = {
            term: gain
            for term in own.rivals_of(slot.term)
            if seen[term] >= limits.seen
            and not (term in own.narrower and slot.start > slot.word_start)
            and (gain := seen[term] - (current + limits.narrowing if term in own.narrower else bar))
            >= limits.word_gain
        }
        if change := self._best_change(source, noun, translation, slot, gains, view):
            sentence, term = change
            return sentence, Decision(noun, term, word, "picture", senses, view.box)
        if current < limits.seen:
            return translation, None
        return translation, Decision(noun, Term(word), word, None, senses, view.box)

    def _best_change(
        self,
        source: str,
        noun: Noun,
        translation: str,
        slot: Slot,
        gains: Mapping[Term, float],
        view: View,
    ) -> tuple[str, Term] | None:
        """Puts the likeliest terms into the sentence, and takes the best that has the evidence."""
        own, limits = self._parts.candidates(noun), self._limits
        merits = {term: gains[term] + limits.rank_per_zipf * own.offered[term] for term in gains}
        sentences = {}
        for term in sorted(merits, key=merits.__getitem__, reverse=True)[: limits.tried]:
            written = own.in_gender_of(slot.term, term)
            if new := self._rewriter.rewritten(source, noun, translation, slot, written):
                sentences[term] = new
        if not sentences:
            return None
        texts = [translation, *sentences.values()]
        start = max(0, slot.word_start - _CHARACTERS_BEFORE)
        old_fit, *fits = self._parts.image_text.sentences([t[start:] for t in texts]) @ view.vector
        old_nats, *nats = map(sum, self._rewriter.log_probabilities([(source, t) for t in texts]))
        needed = limits.evidence + max(0, old_fit - limits.good_fit) / 2
        ranks = {
            term: merits[term] + limits.rank_per_fit * fit + limits.rank_per_nat * own_nats
            for term, fit, own_nats in zip(sentences, fits, nats, strict=True)
            if gains[term] + fit - old_fit + limits.per_nat * (own_nats - old_nats) >= needed
        }
        best = max(ranks, key=ranks.__getitem__, default=None)
        return best and (sentences[best], own.in_gender_of(slot.term, best))

    def _by_glossary(
        self, source: str, noun: Noun, translation: str, view: View | None, own: Candidates
    ) -> tuple[str, Decision | None]:
        terms = list(own.offered)
        senses: tuple[WeighedSense, ...] = ()
        slot = self._slot(source, noun, translation, own)
        written = [each for each in terms if slot and each.text == slot.term.text]
        term, reason = (written or terms)[0], "glossary"
        if view and len(terms) > 1:
            seen = self._seen(terms, view)
            best, senses = max(terms, key=seen.__getitem__), _weighed(seen)
            term, reason = (term, reason) if best == term else (best, "picture")
        if term in written:
            return translation, None
        word = translation[slot.word_start : slot.end] if slot else ""
        # A plural that the glossary lacks is left to the translator.
        if noun.is_plural and noun.listed_as != glossary_key(noun.text) and not term.is_plural:
            slot = None
        elif slot and not noun.modifiers:
            slot = slot._replace(start=slot.word_start)
        new = self._rewriter.rewritten(source, noun, translation, slot, term)
        box = view.box if view else None
        return (
            (new, Decision(noun, term, word, reason, senses, box)) if new else (translation, None)
        )

    def _written_gender(self, source: str, noun: Noun, translation: str) -> str | None:
        own = self._parts.candidates(noun)
        slot = self._rewriter.listed_slot(source, noun, translation, own.known)
        return slot and own.gender_of(slot.term)

    def _by_gender(
        self, source: str, noun: Noun, translation: str, view: View | None, wanted: str | None
    ) -> tuple[str, Decision | None]:
        """Gives a person the gender that is wanted, or else the one that the picture shows."""
        own = self._parts.candidates(noun)
        slot = self._rewriter.listed_slot(source, noun, translation, own.known)
        other = slot and own.other_gender(slot.term)
        if not slot or not other:
            return translation, None
        gender, seen = own.gender_of(other), self._seen([slot.term, other], view) if view else {}
        if gender != wanted and not (
            seen and seen[other] - seen[slot.term] >= self._limits.gender_gain
        ):
            return translation, None
        new = self._rewriter.rewritten(
            source, noun, translation, slot, other, f"{gender} {noun.text}"
        )
        word = translation[slot.word_start : slot.end]
        decision = Decision(noun, other, word, "gender", _weighed(seen), view and view.box)
        return (new, decision) if new else (translation, None)


def _weighed(seen: Mapping[Term, float]) -> tuple[WeighedSense, ...]:
    scores: dict[str, float] = {}
    for term in sorted(seen, key=seen.__getitem__, reverse=True):
        scores.setdefault(term.text, round(seen[term], 2))
    return tuple(WeighedSense(*each) for each in scores.items())
