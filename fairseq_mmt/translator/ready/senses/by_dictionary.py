"""The senses stage for an engine that cannot see: a dictionary's terms, weighed by the picture."""

import math

import regex

from fairseq_mmt.support.errors import warn
from fairseq_mmt.translator.ready.dictionaries.freedict import NotPublishedError
from fairseq_mmt.translator.ready.senses.base import Choice, Reading, Scene, Writer
from fairseq_mmt.translator.ready.senses.choice import SenseChooser, Thresholds
from fairseq_mmt.translator.ready.senses.parts import Parts
from fairseq_mmt.translator.ready.senses.views import views_of
from fairseq_mmt.translator.ready.values import Candidate

# In French, the words for "happy" and "gone" then depend on who speaks.
_SPEAKER_IS = regex.compile(
    r"\b(?:I|[Yy]ou|[Ww]e)(?:['’](?:m|re)| (?:am|are|was|were|feel|felt))\b"
)


class DictionarySenses:
    def __init__(self, parts: Parts, writer: Writer) -> None:
        self.parts, self.thresholds, self._writer = parts, Thresholds(), writer
        self._is_blind = False

    def load_all(self) -> None:
        """A pair that has no dictionary or tagger at all is still translated."""
        try:
            if not self._is_blind:
                self.parts.load_all()
        except NotPublishedError as error:
            warn(f"{error} No picture is used. A model behind --server sees it in any language.")
            self._is_blind = True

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
        reads = scene.photo or parts.glossary or gender
        nouns = [parts.noun_finder.nouns(each) if reads else [] for each in scene.sources]
        views = views_of(parts, scene, nouns)
        return [
            Reading(*each, caption, gender, tuple(notes)) for each in zip(nouns, views, strict=True)
        ]

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice:
        chooser, draft = SenseChooser(self.parts, self._writer, self.thresholds), drafts[0]
        text, decisions, notes = chooser.choose(source, draft.text, reading)
        blind = text
        if reading.views:
            blind = chooser.choose(source, draft.text, reading._replace(views={}))[0]
        candidates = drafts
        if text != draft.text:
            others = (chooser.repeat(source, each.text, decisions) for each in drafts[1:])
            texts = list(dict.fromkeys([text, *filter(None, others)]))
            nats = self._writer.log_probabilities([(source, each) for each in texts])
            best, *rest = map(Candidate, texts, (sum(n) / len(n) / math.log(2) for n in nats))
            candidates = [best, *sorted(rest, key=lambda each: -each.score)]
        notes += [
            f'the glossary\'s term for "{noun.text}" is not in the translation'
            for noun in reading.nouns
            if noun.listed_as
            and (own := self.parts.candidates(noun)).is_binding
            and not any(term.text.lower() in text.lower() for term in own.offered)
        ]
        return Choice(candidates, draft._replace(text=blind), decisions, tuple(notes))
