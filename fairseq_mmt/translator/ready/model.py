"""The ready translator, from a caption and a photograph to its translation."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image

from fairseq_mmt.corpus.json_form import parse_sentence
from fairseq_mmt.corpus.sentence import MAX_WORDS, Box, Region, Sentence, each_box_once
from fairseq_mmt.kernels.allocator import return_freed_memory
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.ready.captions import Segment, segments
from fairseq_mmt.translator.ready.choice import Decision, SenseChooser, Thresholds, View
from fairseq_mmt.translator.ready.nouns import Noun
from fairseq_mmt.translator.ready.parts import Parts
from fairseq_mmt.translator.ready.settings import ReadySettings
from fairseq_mmt.translator.ready.text_model import MAX_SOURCE_TOKENS, Decoded
from fairseq_mmt.translator.ready.views import views_of
from fairseq_mmt.translator.requests import ChangedWord, Translation

_MAX_CHARACTERS = 10_000
_MAX_SENTENCE_WORDS = 200


class ReadSentence(NamedTuple):
    segment: Segment
    nouns: list[Noun]
    views: dict[Noun, View]


class Prepared(NamedTuple):
    """All that the model needs of one request. It does not hold the photograph."""

    caption: Sentence
    sentences: list[ReadSentence]
    notes: tuple[str, ...]


class _Written(NamedTuple):
    """One sentence's translations, best first, with all that was kept from the translator."""

    hypotheses: list[Decoded]
    without_picture: str
    decisions: list[Decision]
    notes: list[str]


class ReadyModel:
    def __init__(self, settings: ReadySettings, thresholds: Thresholds | None = None) -> None:
        self.parts = Parts(settings)
        self.thresholds = thresholds or Thresholds()
        self._text_model = self.parts.text_model

    def prepare(
        self, sentence: str, photo: Image.Image | None, regions: Any, size: Any
    ) -> Prepared:
        """Checks one request, finds its nouns, and looks at its photograph."""
        words = sentence[: _MAX_CHARACTERS + 1].split()
        if not words:
            raise InputError("the sentence is empty. Give some words to translate.")
        if len(sentence) > _MAX_CHARACTERS or len(words) > MAX_WORDS:
            raise InputError(
                f"the caption is over {MAX_WORDS:,} words or {_MAX_CHARACTERS:,} characters, "
                "which are the limits. Split it."
            )
        size = list(photo.size) if photo and size is None else size
        caption = parse_sentence({"image": None, "size": size, "regions": regions}, words)
        parts = self.parts
        found = segments(sentence, parts.settings.source_lang, self._text_model.can_write)
        for segment in found:
            tokens = self._text_model.source_tokens(segment.source)
            if segment.source.count(" ") >= _MAX_SENTENCE_WORDS or len(tokens) > MAX_SOURCE_TOKENS:
                raise InputError(
                    f"a sentence has over {_MAX_SENTENCE_WORDS} words or {MAX_SOURCE_TOKENS} "
                    "pieces, which are the limits. Split it."
                )
        if photo:
            parts.load_all()
        reads = photo is not None or parts.glossary
        nouns = [parts.noun_finder.nouns(each.source) if reads else [] for each in found]
        views = views_of(parts, photo, caption, regions is not None, found, nouns)
        notes = ("there is no photograph, so the boxes are not used",) * bool(regions and not photo)
        sentences = [ReadSentence(*each) for each in zip(found, nouns, views, strict=True)]
        return Prepared(caption, sentences, notes)

    def translate(self, prepared: Sequence[Prepared], nbest: int = 1) -> list[list[Translation]]:
        sources = [each.segment.source for one in prepared for each in one.sentences]
        sources = list(dict.fromkeys(filter(None, sources)))
        drafts = dict(zip(sources, self._text_model.translate(sources, nbest), strict=True))
        if len(sources) > 1:
            return_freed_memory()
        drafts[""] = [Decoded("", 0.0)]
        return [
            _joined(
                one, [self._written(each, drafts[each.segment.source]) for each in one.sentences]
            )
            for one in prepared
        ]

    def _written(self, sentence: ReadSentence, drafts: list[Decoded]) -> _Written:
        segment, nouns, views = sentence
        chooser, source, draft = (
            SenseChooser(self.parts, self.thresholds),
            segment.source,
            drafts[0],
        )
        text, decisions = chooser.choose(source, draft.text, nouns, views)
        listed = [noun for noun in nouns if noun.listed_as]
        blind = chooser.choose(source, draft.text, listed, {})[0] if views else text
        hypotheses = drafts
        if text != draft.text:
            others = (chooser.repeat(source, each.text, decisions) for each in drafts[1:])
            texts = list(dict.fromkeys([text, *filter(None, others)]))
            nats = self._text_model.log_probabilities([(source, each) for each in texts])
            scores = [sum(each) / len(each) / math.log(2) for each in nats]
            best, *rest = map(Decoded, texts, scores)
            hypotheses = [best, *sorted(rest, key=lambda each: -each.score)]
        notes = segment.restored(text)[1]
        if draft.is_cut:
            notes.append("check the translation: it was cut off at the limit of its length")
        notes += [
            f'the glossary\'s term for "{noun.text}" is not in the translation'
            for noun in listed
            if (own := self.parts.candidates(noun)).is_binding
            and not any(term.text.lower() in text.lower() for term in own.offered)
        ]
        restored = [each._replace(text=segment.restored(each.text)[0]) for each in hypotheses]
        return _Written(restored, segment.restored(blind)[0], decisions, notes)


def _joined(prepared: Prepared, written: Sequence[_Written]) -> list[Translation]:
    """A caption's second best has the second best of each of its sentences, and so on."""
    caption, changes, regions = prepared.caption, [], []
    for sentence, own in zip(prepared.sentences, written, strict=True):
        for noun, term, own_word, reason, senses, box in own.decisions:
            at = sentence.segment.position(noun.end)
            if reason:
                changes.append(ChangedWord(noun.text, at, term.text, own_word, reason, senses, box))
        for decision in {each.noun: each for each in own.decisions if each.senses}.values():
            at = sentence.segment.position(decision.noun.end)
            box = decision.box or Box(0, 0, *(caption.size or (0, 0)))
            regions.append(Region(box, decision.term.text, (at,), (at,)))
    notes = (*prepared.notes, *(note for own in written for note in own.notes))
    translations = []
    for rank in range(max(len(own.hypotheses) for own in written)):
        chosen = [own.hypotheses[min(rank, len(own.hypotheses) - 1)] for own in written]
        text = "".join(each.text for each in chosen)
        score = sum(each.score * len(each.text) for each in chosen) / max(len(text), 1)
        translations.append(
            Translation(
                text,
                tuple(text.split()),
                score,
                caption.words,
                each_box_once(regions),
                caption.size,
                notes,
                changes=tuple(changes),
                without_picture="".join(own.without_picture for own in written),
            )
        )
    return translations
