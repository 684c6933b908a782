"""Puts into a draft the terms that the picture, the sentence, the glossary or a wish asks for."""

import re
from collections.abc import Sequence
from functools import partial

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.base import Decision, Reading, View, Writer
from fairseq_mmt.captions.senses.gender import contradicts, may_guess
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.term_forms import with_number
from fairseq_mmt.captions.senses.weighing import Weighing, Weights
from fairseq_mmt.captions.values import Noun, Slot, TermChange
from fairseq_mmt.captions.words import WORD, has_term

_FAR = 0.3  # of a sentence's length


class SenseChooser:
    """Edits one sentence. Each step returns the translation, and adds to ``decisions``."""

    def __init__(
        self, parts: Parts, writer: Writer, weights: Weights, source: str, reading: Reading
    ) -> None:
        self._parts, self._writer, self._weights = parts, writer, weights
        self._source, self._reading, self._candidates = source, reading, parts.candidates
        self._find = partial(writer.listed_slot, source)
        self.decisions: list[Decision] = []
        self.notes: list[str] = []
        self._placed: dict[Noun, Term] = {}  # the terms that any further change must leave in

    def choose(self, translation: str) -> str:
        """The translation with each noun's best term in it."""
        reading, gender = self._reading, self._reading.gender
        guesses = self._parts.settings.guess_gender and self._parts.lang == "en"
        # The glossary goes first, since its terms may need the sentence to be written again.
        for noun in sorted(reading.nouns, key=lambda noun: not noun.listed_as):
            view = reading.views[noun]() if noun in reading.views else None
            options = self._candidates(noun)
            if noun in reading.asked:
                translation = self._by_request(noun, translation, view)
            elif terms := self._glossary_terms(noun, view):
                translation = self._by_glossary(noun, translation, view, terms)
            elif reading.is_weighed and options.is_open:
                translation = self._by_sense(noun, translation, view)
                if noun == reading.nouns[0] and not noun.is_plural:
                    translation = self._with_opening_article(noun, translation)
            if gender and options.is_person:
                if contradicts(reading.caption, noun, gender):
                    self.notes.append(f'the caption says that "{noun.text}" is not {gender}')
                    continue
                translation = self._by_gender(noun, translation, None, gender)
                slot = self._find(noun, translation, options.known)
                if (slot and options.gender_of(slot.term)) != gender:
                    self.notes.append(f'"{noun.text}" could not be made {gender}')
            elif view and guesses and may_guess(reading.caption, noun):
                translation = self._by_gender(noun, translation, view, None)
        self.notes += self._leftovers(translation)
        return translation

    def _leftovers(self, translation: str) -> list[str]:
        """Notes on replaced words that remain, as where the tagger took a repeat for a verb."""
        words = {*WORD.findall(translation)}
        terms = tuple(self._reading.asked.values())
        return [
            f'"{decision.own_word}" is still in the translation'
            for decision in self.decisions
            if decision.reason == "request"
            and decision.own_word in words
            and not decision.own_word.startswith(terms)
        ]

    def _with_opening_article(self, noun: Noun, translation: str) -> str:
        slot = self._listed_slot(noun, translation)
        if slot and self._parts.grammar.opens_wrongly(translation[: slot.word_start], slot.term):
            return self._rewritten(noun, translation, slot, slot.term) or translation
        return translation

    def repeat(self, translation: str) -> str | None:
        """Another of the translator's hypotheses with the same changes. None if one fails."""
        placed, self._placed = self._placed, {}
        text: str | None = translation
        for noun, term in placed.items():
            if text and noun.use != "noun":
                text = text if has_term(text, term.text, self._parts.target_lang) else None
            elif text:
                slot = self._slot(noun, text)
                is_there = slot and slot.term.text == term.text
                text = text if is_there else self._rewritten(noun, text, slot, term)
            self._placed[noun] = term
        return text

    def _listed_slot(self, noun: Noun, translation: str) -> Slot | None:
        slot = self._find(noun, translation, self._candidates(noun).known)
        if not slot and self._is_one(noun):
            return self._find(noun, translation, self._candidates(noun).plurals)
        return slot

    def _slot(self, noun: Noun, translation: str) -> Slot | None:
        slot = self._listed_slot(noun, translation)
        if slot and not noun.modifiers:  # so "Auswahl" is no kind of "Wahl", and goes as a whole
            return slot._replace(start=slot.word_start)
        if slot or noun.compound or " " in noun.text:
            return slot  # one word of it may be all that is found
        slot = self._writer.aligned_slot(self._source, noun, translation)
        # A compound that opens with one of its translations holds another word's too.
        return None if slot and self._candidates(noun).opens(slot.term.text) else slot

    def _rewritten(self, noun: Noun, translation: str, slot: Slot | None, term: Term) -> str | None:
        others = {other: its for other, its in self._placed.items() if other != noun}
        if slot and not noun.is_plural:
            # The draft may have a plural for it, and then its verb must change with the noun.
            plural = self._candidates(noun).as_plural(translation[slot.start : slot.end])
            slot = slot._replace(term=plural or slot.term)
        change = TermChange(self._source, noun, translation, slot, term, others)
        return self._writer.rewritten(change)

    def _put(self, translation: str, slot: Slot | None, decision: Decision) -> str | None:
        new = self._rewritten(decision.noun, translation, slot, decision.term)
        if new:
            word = translation[slot.word_start : slot.end] if slot else ""
            self.decisions.append(decision._replace(own_word=word))
            self._placed[decision.noun] = decision.term
        return new

    def _weighing(self, noun: Noun, view: View | None) -> Weighing:
        return Weighing(self._parts, self._weights, self._source, noun, view, self._reading.nouns)

    def _by_sense(self, noun: Noun, translation: str, view: View | None) -> str:
        options, weighing = self._candidates(noun), self._weighing(noun, view)
        slot = self._listed_slot(noun, translation)
        if not slot and (noun.compound or not weighing.may_beat_any):
            return translation
        slot = self._slot(noun, translation)
        drafted = slot and options.as_listed(slot.term)
        # The translator may have put the noun in other words: "lots" is "beaucoup".
        if not self._parts.lexicon.as_noun(slot.term) if slot else options.is_inside(translation):
            return translation
        fluency = partial(self._fluency, noun, translation, slot) if slot else None
        is_name = noun.start and not noun.text.islower()
        blind = [] if is_name else self._weighing(noun, None).better_than(drafted, fluency)[:1]
        terms = weighing.better_than(drafted, fluency, blind) if view else blind
        if slot and drafted and slot.term.is_plural > drafted.is_plural and self._is_one(noun):
            terms, blind = terms or [drafted], blind or [drafted]
        for term in terms:
            written = options.numbered(term) or (term if self._writer.inflects else None)
            if written:
                written = options.in_gender_of(slot.term, written) if slot else written
                reason = "sentence" if term in blind else "picture"
                decision = weighing.decision(term, reason)._replace(term=written)
                return self._put(translation, slot, decision) or translation
        if slot and drafted and weighing.has_evidence:
            word = translation[slot.word_start : slot.end]
            decision = weighing.decision(drafted, "picture" if view and blind else None)
            instead = blind[0].text if blind else word
            self.decisions.append(decision._replace(term=Term(word), own_word=instead))
        return translation

    def _fluency(
        self, noun: Noun, translation: str, slot: Slot, terms: Sequence[Term]
    ) -> list[float]:
        written = [self._candidates(noun).numbered(term) or term for term in terms]
        return self._writer.fluency(self._source, noun, translation, slot, written)

    def _is_one(self, noun: Noun) -> bool:
        """Whether "a" or "an" marks it as singular, which the translator may have made plural."""
        before = self._source[: noun.end - len(noun.phrase)].lower().split()[-1:]
        return self._parts.lang == "en" and before in (["a"], ["an"]) and not noun.is_plural

    def _by_request(self, noun: Noun, translation: str, view: View | None) -> str:
        options = self._candidates(noun)
        term, slot = options.named(self._reading.asked[noun]), self._slot(noun, translation)
        written = options.numbered(term)
        decision = self._weighing(noun, view).decision(term, "request")
        if slot and options.as_listed(slot.term).text == term.text:
            self.decisions.append(decision._replace(reason=None))
            # Its article or its number may still be wrong: "Der Siegel schläft".
            return self._rewritten(noun, translation, slot, written or slot.term) or translation
        new = self._put(translation, written and slot, decision._replace(term=written or term))
        if not new:
            self.notes.append(f'"{term.text}" could not be put in for "{noun.text}"')
        return new or translation

    def _glossary_terms(self, noun: Noun, view: View | None) -> list[Term]:
        """The glossary's terms, if the translation must have one of them."""
        options = self._candidates(noun)
        if options.is_binding:
            return options.listed
        return self._weighing(noun, view).shown_additions() if view and options.listed else []

    def _by_glossary(
        self, noun: Noun, translation: str, view: View | None, terms: Sequence[Term]
    ) -> str:
        options, lexicon = self._candidates(noun), self._parts.lexicon
        decision = Decision(noun, terms[0], "glossary")
        if view and (len(terms) > 1 or not options.is_binding):
            weighing = self._weighing(noun, view)
            terms = [terms[int(weighing.shown(terms).argmax())]]
            is_default = options.is_binding and terms[0] == decision.term
            decision = weighing.decision(terms[0], "glossary" if is_default else "picture")
        forms = [with_number(term, noun, lexicon) for term in terms]
        unclaimed = translation  # since one mention cannot stand for a word and for its repeat
        for placed in self._placed.values():
            unclaimed = re.sub(f"(?i){re.escape(placed.text)}", "", unclaimed, count=1)
        in_draft = [form for form in forms if has_term(unclaimed, form.text, lexicon.lang)]
        if in_draft and noun.use not in ("noun", "name"):
            self._placed[noun] = in_draft[0]
            return translation
        slot, term = self._glossary_slot(noun, translation, (in_draft or forms)[0])
        if slot and in_draft and term.text.lower() in translation[slot.start : slot.end].lower():
            self._placed[noun] = term
            return self._rewritten(noun, translation, slot, term) or translation
        fits = noun.use != "verb" or not term.gender
        new = self._put(translation, slot, decision._replace(term=term)) if fits else None
        if not new and not in_draft:
            note = f'the glossary\'s term for "{noun.text}" is not in the translation'
            self.notes.append(note if fits else f"{note}, since the word seems to be a verb")
        return new or translation

    def _glossary_slot(self, noun: Noun, translation: str, term: Term) -> tuple[Slot | None, Term]:
        """The draft's word that the term may replace, and the term with its gender."""
        options, lexicon = self._candidates(noun), self._parts.lexicon
        may_be_noun = lexicon.as_noun(Term(lexicon.grammar.around_head(term.text)[1]))
        if not term.gender and may_be_noun and noun.use in ("noun", "first part"):
            term = self._writer.with_gender(term)
        slot = self._find(noun, translation, [term, *options.known])
        if not slot:
            return None, term
        # Such a word also translates another, as "imperméable" is a raincoat and waterproof.
        is_far = abs(slot.start / len(translation) - noun.start / len(self._source)) > _FAR
        if slot.term != term and (is_far or slot.start > slot.word_start or noun.use != "noun"):
            return None, term
        if slot.term.text.lower() == noun.text.lower():  # a copy, whose gender was only guessed
            slot = slot._replace(term=slot.term._replace(gender=None))
        if options.is_feminine(slot.term) and term.gender == "masc":
            feminine = max(lexicon.grammar.feminines(term), key=lexicon.frequency)
            term = Term(feminine, "fem", term.is_plural)
        return slot, term

    def _by_gender(
        self, noun: Noun, translation: str, view: View | None, wanted: str | None
    ) -> str:
        """Gives a person the gender that is wanted, or else the one that the picture shows."""
        options = self._candidates(noun)
        slot = self._find(noun, translation, options.known)
        other = slot and options.other_gender(slot.term)
        if not slot or not other:
            return translation
        gender = options.gender_of(other)
        was, now = self._weighing(noun, view).shown([slot.term, other]) if view else (0, 0)
        if gender != wanted and now - was < self._weights.gender_gain:
            return translation
        decision = Decision(noun, other, "gender", box=view and view.box, is_seen=bool(view))
        return self._put(translation, slot, decision) or translation
