"""Does for one photograph what ``detect`` and ``extract`` do for a data-bin."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from fairseq_mmt.corpus.sentence import Sentence, each_box_once
from fairseq_mmt.preparation.linking.aligner import align
from fairseq_mmt.preparation.linking.linker import Linker
from fairseq_mmt.preparation.linking.mentions import Tagger
from fairseq_mmt.preparation.linking.settings import LinkerSettings
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.exported.tables import ExportedTables
from fairseq_mmt.vision.extractor import SIDE, Extractor, Picture


class PhotoReader:
    """Each network is loaded on first use: with the user's own boxes, no detector is."""

    def __init__(
        self, config: Mapping[str, Any], stored: ExportedTables, cpu: bool, names: Mapping[str, str]
    ) -> None:
        self._config, self._stored, self._cpu, self._names = config, stored, cpu, names
        self.needs_regions = config["linker"] is not None

    @cached_property
    def _settings(self) -> LinkerSettings:
        recorded = self._config["linker"]
        given = {name: self._names[name] for name in ("detector", "tagger") if name in self._names}
        return LinkerSettings(**{**recorded, "labels": tuple(recorded["labels"]), **given})

    @cached_property
    def linker(self) -> Linker:
        return Linker(self._settings, self._config["source_lang"], cpu=self._cpu)

    @cached_property
    def _noun_tagger(self) -> Tagger:
        return Tagger(self._settings.tagger, self._config["source_lang"], phrases=False)

    @cached_property
    def _extractors(self) -> dict[str, Extractor]:
        backbones, extractors = self._config["backbones"], {}
        shared: dict[str, Extractor] = {}
        for kind in sorted(backbones, key=lambda kind: kind != "regions"):  # its settings count
            recorded = backbones[kind]
            name = self._names.get("backbone", recorded["name"])
            if name not in shared:
                mode = recorded.get("region_mode", "crop"), recorded.get("crop_size", SIDE)
                shared[name] = Extractor(name, *mode, cpu=self._cpu)
            extractors[kind] = shared[name]
            if shared[name].identity(kind)["weights"] != recorded["weights"]:
                raise InputError(
                    f'"{name}" has other weights than the backbone that this model was trained '
                    "with. Name the right one with --backbone."
                )
        return extractors

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {kind: extractor.shape(kind) for kind, extractor in self._extractors.items()}

    def detected(self, sentence: Sentence, photo: Image.Image) -> Sentence:
        linker, words, size = self.linker, sentence.words, sentence.size or photo.size
        (mentions,) = linker.tagger.mentions([words])
        answers = linker.look(photo, size, linker.queries(words, mentions))
        vector_of = None if linker.by_phrase else self._stored.linker_vectors
        return replace(sentence, regions=linker.regions(words, mentions, answers, vector_of))

    def with_nouns_on_boxes(self, sentence: Sentence) -> Sentence:
        """For boxes that come with labels and without words."""
        boxes = sentence.regions
        if (
            any(r.tokens for r in boxes)
            or not any(r.label for r in boxes)
            or not self._config["vectors"]
        ):
            return sentence
        (nouns,) = self._noun_tagger.mentions([sentence.words])
        linked = align(sentence.words, nouns, boxes, self._stored.linker_vectors)
        return replace(sentence, regions=each_box_once([*boxes, *linked]))

    def features(self, sentence: Sentence, photo: Image.Image) -> dict[str, np.ndarray]:
        boxes = [r.box.scaled(sentence.size or photo.size, photo.size) for r in sentence.regions]
        found: dict[str, np.ndarray] = {}
        for extractor in set(self._extractors.values()):
            kinds = [
                k
                for k, each in self._extractors.items()
                if each is extractor and (boxes or k != "regions")
            ]
            if kinds:
                found |= extractor.features([extractor.inputs(Picture(photo, boxes), kinds)], kinds)
        return found
