"""Does for one photograph what ``detect`` and ``extract`` do for a data-bin."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.precision import float32_by_default
from fairseq_mmt.common.sentence import Sentence, each_box_once
from fairseq_mmt.databin.steps.linking.aligner import align
from fairseq_mmt.databin.steps.linking.linker import Linker
from fairseq_mmt.databin.steps.linking.mentions import Tagger
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.exported.folder import ExportConfig
from fairseq_mmt.exported.request_arrays import ExportedTables
from fairseq_mmt.vision.extractor import SIDE, Extractor, Picture


class Prepared(NamedTuple):
    """All that the model needs of one request. It does not hold the photograph."""

    sentence: Sentence
    features: dict[str, np.ndarray]  # by kind
    notes: tuple[str, ...] = ()
    text: str = ""  # as it was typed, for a pretrained model
    terms: Mapping[int, str] = {}  # by the position of their word


class PhotoReader:
    """Each network is loaded on first use: with the user's own boxes, no detector is."""

    def __init__(
        self, config: ExportConfig, tables: ExportedTables, cpu: bool, names: Mapping[str, str]
    ) -> None:
        self._config, self._tables, self._cpu, self._names = config, tables, cpu, names

    def read(self, sentence: Sentence, photo: Image.Image | None, has_boxes: bool) -> Prepared:
        """Finds boxes unless the user has given some, links words to them, and takes features."""
        notes = []
        if self._config.linker and has_boxes:
            sentence = self._with_nouns_on_boxes(sentence)
        elif self._config.linker and photo:
            sentence = self._detected(sentence, photo)
            if not sentence.regions:
                notes.append("nothing that the sentence names was found in the photograph")
        if not photo and (self._config.feature_networks or not sentence.regions):
            notes.append("there is no photograph, so the sentence is translated without one")
        return Prepared(sentence, self._features(sentence, photo) if photo else {}, tuple(notes))

    @cached_property
    def _settings(self) -> LinkerSettings:
        recorded, names = self._config.linker, self._names
        assert recorded is not None
        return replace(
            recorded,
            detector=names.get("detector", recorded.detector),
            tagger=names.get("tagger", recorded.tagger),
        )

    @cached_property
    @float32_by_default()
    def _linker(self) -> Linker:
        return Linker(self._settings, self._config.source_lang, cpu=self._cpu)

    @cached_property
    def _noun_tagger(self) -> Tagger:
        return Tagger(self._settings.tagger, self._config.source_lang, phrases=False)

    @cached_property
    @float32_by_default()
    def _extractors(self) -> dict[str, Extractor]:
        networks, extractors = self._config.feature_networks, {}
        shared: dict[str, Extractor] = {}
        for kind in sorted(networks, key=lambda kind: kind != "regions"):  # they set the crops
            recorded = networks[kind]
            name = self._names.get("backbone", recorded.name)
            if name not in shared:
                shared[name] = Extractor(
                    name, recorded.region_mode or "crop", recorded.crop_size or SIDE, cpu=self._cpu
                )
            extractors[kind] = shared[name]
            if shared[name].identity(kind).pooling and not recorded.pooling:
                shared[name].pool_by_first_token()
            if not shared[name].go_by(recorded.weights, self._config.unordered_weights.get(kind)):
                raise SetupError(
                    f'"{name}" has other weights than the network that this model was trained '
                    "with. Name the right one with --backbone."
                )
        return extractors

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {kind: extractor.shape(kind) for kind, extractor in self._extractors.items()}

    def _detected(self, sentence: Sentence, photo: Image.Image) -> Sentence:
        linker, words, size = self._linker, sentence.words, sentence.size or photo.size
        (mentions,) = linker.tagger.mentions([words])
        answers = linker.look(photo, size, linker.queries(words, mentions))
        vector_of = None if linker.by_phrase else self._tables.linker_vectors
        return replace(sentence, regions=linker.regions(words, mentions, answers, vector_of))

    def _with_nouns_on_boxes(self, sentence: Sentence) -> Sentence:
        """Links nouns to the boxes, if those come with labels and with no words."""
        boxes = sentence.regions
        has_labels_only = any(r.label for r in boxes) and not any(r.tokens for r in boxes)
        if not has_labels_only or not self._config.vectors:
            return sentence
        (nouns,) = self._noun_tagger.mentions([sentence.words])
        linked = align(sentence.words, nouns, boxes, self._tables.linker_vectors)
        return replace(sentence, regions=each_box_once([*boxes, *linked]))

    def _features(self, sentence: Sentence, photo: Image.Image) -> dict[str, np.ndarray]:
        boxes = [r.box.scaled(sentence.size or photo.size, photo.size) for r in sentence.regions]
        wanted = [kind for kind in self._extractors if boxes or kind != "regions"]
        features: dict[str, np.ndarray] = {}
        for extractor in {self._extractors[kind] for kind in wanted}:
            kinds = [kind for kind in wanted if self._extractors[kind] is extractor]
            features |= extractor.features([extractor.inputs(Picture(photo, boxes), kinds)], kinds)
        return features
