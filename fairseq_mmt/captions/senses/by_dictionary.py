"""The senses stage for an engine that cannot see: a dictionary's terms, weighed by the picture."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import regex

from fairseq_mmt.captions.senses.ahead import embed_ahead
from fairseq_mmt.captions.senses.base import Choice, Reading, Scene, Writer
from fairseq_mmt.captions.senses.choice import SenseChooser
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.views import views_of
from fairseq_mmt.captions.senses.weighing import Weights
from fairseq_mmt.captions.values import Candidate, Noun
from fairseq_mmt.common.errors import InputError, NotPublishedError, SetupError, warn

# In French, the words for "happy" and "gone" then depend on who speaks.
_SPEAKER_IS = regex.compile(
    r"\b(?:I|[Yy]ou|[Ww]e)(?:['’](?:m|re)| (?:am|are|was|were|feel|felt))\b"
)


class DictionarySenses:
    def __init__(self, parts: Parts, writer: Writer) -> None:
        self.parts, self.weights, self._writer = parts, Weights(), writer
        self._is_blind = False

    def load_all(self) -> None:
        """Loads every part. If the pair has no dictionary or tagger, pictures go unused."""
        try:
            if not self._is_blind:
                self.parts.load_all()
        except NotPublishedError as error:
            warn(f"{error} No picture is used. A model behind --server sees it in any language.")
            self._is_blind = True

    @cached_property
    def _reads_sentences(self) -> bool:
        """Whether the parts that choose senses from text load. If not, it only warns."""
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
        nouns = [parts.noun_finder.nouns(source) if reads else [] for source in scene.sources]
        sentences = zip(nouns, views_of(parts, scene, nouns), _asked(scene, nouns), strict=True)
        return [
            Reading(its_nouns, views, caption, gender, tuple(notes), asked, is_weighed)
            for its_nouns, views, asked in sentences
        ]

    def look_ahead(self, sentences: Sequence[tuple[str, Reading]]) -> None:
        embed_ahead(self.parts, self.weights, sentences)

    def choose(self, source: str, reading: Reading, drafts: list[Candidate]) -> Choice:
        chooser_for = partial(SenseChooser, self.parts, self._writer, self.weights, source)
        chooser, draft = chooser_for(reading), drafts[0]
        blind = text = chooser.choose(draft.text)
        if reading.views:
            blind = chooser_for(reading._replace(views={})).choose(draft.text)
        candidates = drafts
        if text != draft.text:
            others = (chooser.repeat(other.text) for other in drafts[1:])
            texts = list(dict.fromkeys([text, *filter(None, others)]))
            nats = self._writer.log_probabilities([(source, new) for new in texts])
            best, *rest = map(Candidate, texts, (sum(n) / len(n) / math.log(2) for n in nats))
            candidates = [best, *sorted(rest, key=lambda candidate: -candidate.score)]
        return Choice(candidates, draft._replace(text=blind), chooser.decisions, (*chooser.notes,))


def _asked(scene: Scene, nouns: list[list[Noun]]) -> list[dict[Noun, str]]:
    """For each sentence, the user's term for each noun. A term also goes for its noun's repeats."""
    sentences = [{scene.position(at, n.end - 1): n for n in row} for at, row in enumerate(nouns)]
    by_lemma: dict[str, str] = {}
    for position, term in scene.terms.items():
        lemmas = [sentence[position].lemma for sentence in sentences if position in sentence]
        if not lemmas:
            raise InputError(f'"{scene.caption.words[position]}" is no noun, so it takes no term.')
        by_lemma |= dict.fromkeys(lemmas, term)
    return [
        {n: scene.terms.get(at, by_lemma[n.lemma]) for at, n in row.items() if n.lemma in by_lemma}
        for row in sentences
    ]
