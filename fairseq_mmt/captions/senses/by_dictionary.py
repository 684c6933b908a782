"""The senses stage for an engine that cannot see: a dictionary's terms, weighed by the picture."""

import math
from functools import cached_property

import regex

from fairseq_mmt.captions.dictionaries.freedict import NotPublishedError
from fairseq_mmt.captions.senses.base import Choice, Reading, Scene, Writer
from fairseq_mmt.captions.senses.choice import SenseChooser
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.views import views_of
from fairseq_mmt.captions.senses.weighing import Weights
from fairseq_mmt.captions.values import Candidate, Noun
from fairseq_mmt.common.errors import InputError, SetupError, warn

# In French, the words for "happy" and "gone" then depend on who speaks.
_SPEAKER_IS = regex.compile(
    r"\b(?:I|[Yy]ou|[Ww]e)(?:['’](?:m|re)| (?:am|are|was|were|feel|felt))\b"
)


class DictionarySenses:
    def __init__(self, parts: Parts, writer: Writer) -> None:
        self.parts, self.weights, self._writer = parts, Weights(), writer
        self._is_blind = False

    def load_all(self) -> None:
        """A pair that has no dictionary or tagger at all is still translated."""
        try:
            if not self._is_blind:
                self.parts.load_all()
        except NotPublishedError as error:
            warn(f"{error} No picture is used. A model behind --server sees it in any language.")
            self._is_blind = True

    @cached_property
    def _reads_sentences(self) -> bool:
        """Text alone can be translated without the parts that this takes."""
        parts = self.parts
        try:
            return bool(parts.meaning and parts.wordnet and parts.lexicon and parts.noun_finder)
        except SetupError as error:
            warn(f"{error} Until then, a sentence has no say in the senses of its words")
            return False

    def read(self, scene: Scene) -> list[Reading]:
        parts, caption = self.parts, " ".join(scene.sources)
        if scene.photo:
            self.load_all()
            scene = scene._replace(photo=None) if self._is_blind else scene
        notes = []
        if scene.caption.regions and not scene.photo:
            notes.append("there is no photograph, so the boxes are not used")
        gender = scene.gender if parts.lang == "en" and parts.grammar.knows_genders else None
        is_of_speaker = parts.grammar.agrees_with_speaker and _SPEAKER_IS.search(caption)
        if scene.gender and (not gender or is_of_speaker):
            notes.append(f"this translator cannot be told that the person is {scene.gender}")
        is_weighed = bool(scene.photo or self._reads_sentences)
        reads = is_weighed or parts.glossary or gender or scene.terms
        nouns = [parts.noun_finder.nouns(each) if reads else [] for each in scene.sources]
        return [
            Reading(own, views, caption, gender, tuple(notes), asked, is_weighed)
            for own, views, asked in zip(
                nouns, views_of(parts, scene, nouns), _asked(scene, nouns), strict=True
            )
        ]

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice:
        chooser = SenseChooser(self.parts, self._writer, self.weights, source, reading)
        draft, notes = drafts[0], chooser.notes
        blind = text = chooser.choose(draft.text)
        if reading.views:
            unseen = reading._replace(views={})
            blind = SenseChooser(self.parts, self._writer, self.weights, source, unseen).choose(
                draft.text
            )
        candidates = drafts
        if text != draft.text:
            others = (chooser.repeat(each.text) for each in drafts[1:])
            texts = list(dict.fromkeys([text, *filter(None, others)]))
            nats = self._writer.log_probabilities([(source, each) for each in texts])
            best, *rest = map(Candidate, texts, (sum(n) / len(n) / math.log(2) for n in nats))
            candidates = [best, *sorted(rest, key=lambda each: -each.score)]
        return Choice(candidates, draft._replace(text=blind), chooser.decisions, tuple(notes))


def _asked(scene: Scene, nouns: list[list[Noun]]) -> list[dict[Noun, str]]:
    """For each sentence, the terms that the user asks for. One goes for each repeat of its noun."""
    places = [{scene.position(at, n.end - 1): n for n in own} for at, own in enumerate(nouns)]
    for position in scene.terms:
        if not any(position in own for own in places):
            raise InputError(f'"{scene.caption.words[position]}" is no noun, so it takes no term.')
    by_lemma = {
        own[at].lemma: term for at, term in scene.terms.items() for own in places if at in own
    }
    return [
        {n: scene.terms.get(at, by_lemma[n.lemma]) for at, n in own.items() if n.lemma in by_lemma}
        for own in places
    ]
