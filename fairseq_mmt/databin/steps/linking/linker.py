"""Asks the detector, and turns its answers into a sentence's regions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from PIL import Image

from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.sentence import Region, each_box_once
from fairseq_mmt.databin.steps.linking.aligner import VectorOf, align
from fairseq_mmt.databin.steps.linking.mentions import Mention, Tagger
from fairseq_mmt.databin.steps.linking.nearest_labels import NearestLabels
from fairseq_mmt.databin.stored.linker_settings import (
    OPEN_LABELS_THRESHOLD,
    THRESHOLDS,
    LinkerSettings,
)
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.vision.detectors import Detection, load_detector

# Each phrase's best box, or with the paper's linker every box that was found.
Answers = list[Detection | None]


class Linker:
    def __init__(
        self, settings: LinkerSettings, lang: str, autocast: str = "off", cpu: bool = False
    ) -> None:
        self.detector = load_detector(settings.detector, settings.detector_size, autocast, cpu)
        self.by_phrase = settings.linker == "phrases"
        if self.by_phrase and not self.detector.is_open:
            raise SetupError(
                f"{settings.detector} knows fixed classes only, and cannot be asked for phrases. "
                "Pass --linker labels, or choose an open-vocabulary --detector."
            )
        if settings.threshold is None:
            asks_labels = self.detector.is_open and not self.by_phrase
            usual = OPEN_LABELS_THRESHOLD if asks_labels else THRESHOLDS[settings.linker]
            settings = replace(settings, threshold=usual)
        self.settings, self._lang, self._cpu = settings, lang, cpu

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.settings.tagger, self._lang, self.by_phrase)

    def identity(self) -> list[object]:
        """What the detector's answers depend on, beside the photograph and the queries."""
        detector, settings = self.detector, self.settings
        asked = settings.labels if detector.is_open else settings.detector_size
        return [detector.weights, detector.precision, settings.linker, asked]

    def queries(self, words: Sequence[str], mentions: Sequence[Mention]) -> list[str]:
        if self.by_phrase and self.settings.multilingual_model:
            return self._in_english([unescape(words[mention.head]) for mention in mentions])
        return [mention.text(words) for mention in mentions] if self.by_phrase else []

    @cached_property
    def _in_english(self) -> NearestLabels:
        return NearestLabels(
            self.settings.multilingual_model or "", self.settings.labels, self._cpu
        )

    def look(self, photo: Image.Image, size: tuple[int, int], queries: Sequence[str]) -> Answers:
        if self.by_phrase:
            return self.detector.phrases(photo, size, self.settings.labels, queries)
        return list(self.detector.objects(photo, size, self.settings.labels))

    def regions(
        self,
        words: Sequence[str],
        mentions: Sequence[Mention],
        answers: Answers,
        vector_of: VectorOf | None,
        threshold: float | None = None,
    ) -> tuple[Region, ...]:
        least = (self.settings.threshold if threshold is None else threshold) or 0
        boxes = [_region(hit) if hit and hit.score >= least else None for hit in answers]
        if self.by_phrase:
            pairs = zip(boxes, mentions, strict=True)
            return each_box_once(
                replace(r, tokens=m.tokens, heads=(m.head,)) for r, m in pairs if r
            )
        assert vector_of is not None
        return each_box_once(align(words, mentions, [*filter(None, boxes)], vector_of))


def _region(detection: Detection) -> Region:
    # Open Images tells senses apart in brackets, as in "Bat (Animal)".
    return Region(detection.box, " ".join(re.sub(r"[()]", " ", detection.label.lower()).split()))
