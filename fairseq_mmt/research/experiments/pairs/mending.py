"""Puts the describers' word into a translation, and lets a text model inflect what stands near."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count

import numpy as np

from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.choice_lexicon import ABSENT, Slot
from fairseq_mmt.databin.stored.choices import Choices
from fairseq_mmt.research.experiments.pairs.text_model import Text
from fairseq_mmt.text.lemmas import lemmatizer

# A position of the target, and the words that may stand there.
Edit = tuple[int, Sequence[str]]
# From sources and targets to each target's log-probability.
Scorer = Callable[[Sequence[Text], Sequence[Text]], np.ndarray]
_BEAM = 3
_NEIGHBOURS = -1, -2, -3, 2  # its adjectives and article, and a relative pronoun after a comma
_FORMS = 6


class Mender:
    def __init__(self, choices: Choices, targets: Iterable[Text], lang: str) -> None:
        """Collects each word's inflected forms from ``targets``."""
        self._choices, self._lemma = choices, lemmatizer(lang)
        self._counts = Counter(word for target in targets for word in target)
        self._inflections = defaultdict[tuple[str, bool], list[str]](list)
        for word, _ in self._counts.most_common():
            self._inflections[self._family(word)].append(word)

    def _family(self, word: str) -> tuple[str, bool]:
        return self._lemma(word.lower()), word[:1].isupper()

    def edits(self, sentence: Sentence, target: Text) -> list[Edit]:
        """The edits that put the picture's labels into ``target``, if it lacks them."""
        slots = self._choices.lexicon.slots(sentence.words, target)
        taken, edits = {slot.target_position for slot in slots}, list[Edit]()
        for slot in slots:
            label, place = self._choices.label(sentence.image, slot.word), slot.target_position
            # With two hats in a sentence, a label fits only one of them.
            is_written = label in slot.word.numbers_in(target) or slot.written == ABSENT
            if label is None or place is None or is_written:
                continue
            edits.append((place, self._replacements(slot, label, target[place])))
            for near in (place + step for step in _NEIGHBOURS if 0 <= place + step < len(target)):
                forms = self._inflections[self._family(target[near])][:_FORMS]
                if near not in taken and len(forms := [*dict.fromkeys([target[near], *forms])]) > 1:
                    edits.append((near, forms))
        return edits

    def _replacements(self, slot: Slot, label: int, written: str) -> list[str]:
        """For "Steinwand": "Mauer" and "Mauern", and "Steinmauer" and "Steinmauern"."""
        ending, translation = slot.word.ending_of(written), slot.word.translations[label]
        assert ending is not None

        def spelled(form: str) -> str:
            return form.capitalize() if written[:1].isupper() else form

        forms = sorted(translation.forms, key=lambda form: -self._counts[spelled(form)])[:_FORMS]
        compounds = [ending.start + form for form in forms if ending.start]
        # Without its start, a compound would lose what the source says.
        known = [compound for compound in compounds if self._counts[compound]]
        return known or [*map(spelled, forms), *compounds]


def edited(
    sources: Sequence[Text], targets: Sequence[Text], edits: Sequence[list[Edit]], score: Scorer
) -> list[Text]:
    """Each target after its best edits, by a beam search that scores whole sentences."""
    beams = [[target] for target in targets]
    for step in count():
        tried = [
            (number, (*target[:place], word, *target[place + 1 :]))
            for number, beam in enumerate(beams)
            for place, words in edits[number][step : step + 1]
            for target in beam
            for word in words
        ]
        if not tried:
            break
        scores = score([sources[number] for number, _ in tried], [target for _, target in tried])
        best = defaultdict[int, list[Text]](list)
        for number, target in (tried[at] for at in np.argsort(-scores, kind="stable")):
            best[number].append(target)
        for number, ranked in best.items():
            beams[number] = ranked[:_BEAM]
    return [beam[0] for beam in beams]
