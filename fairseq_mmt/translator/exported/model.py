"""Translates with a model that ``export`` wrote."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.models import ARCH_MODEL_REGISTRY
from PIL import Image
from safetensors.torch import load_file

from fairseq_mmt.corpus.examples import encode
from fairseq_mmt.corpus.json_form import parse_sentence
from fairseq_mmt.corpus.retokenizing import tokenized
from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.kernels.precision import best_device
from fairseq_mmt.models.inputs import gather
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.tasks.loading import MAX_OUTPUT_TOKENS, Search, check_registered
from fairseq_mmt.text.moses import detokenize, unescape
from fairseq_mmt.text.subwords import segmenter
from fairseq_mmt.translator.exported import folder as layout
from fairseq_mmt.translator.exported.photo_reader import PhotoReader
from fairseq_mmt.translator.exported.tables import BatchTables, ExportedTables
from fairseq_mmt.translator.requests import Translation

_MAX_CHARACTERS = 10_000


class Prepared(NamedTuple):
    """All that the model needs of one request. It does not hold the photograph."""

    sentence: Sentence
    features: dict[str, np.ndarray]
    notes: tuple[str, ...]


class ExportedModel:
    """``search`` replaces the model's own beam and penalties, and ``names`` its networks."""

    def __init__(
        self, folder: Path, cpu: bool, search: Mapping[str, Any], names: Mapping[str, str]
    ) -> None:
        config = self._config = layout.read_config(folder)
        check_registered(config["arch"], folder)
        self._source, self._target = (
            Dictionary.load(str(folder / f"dict.{config[side]}.txt"))
            for side in ("source_lang", "target_lang")
        )
        model_class = ARCH_MODEL_REGISTRY[config["arch"]]
        cfg = model_class.config_class(**config["model"])
        self._model = model_class.build(cfg, self._source, self._target)
        self._model.load_weights(load_file(folder / layout.WEIGHTS))
        self._device = best_device(cpu)
        self._model.to(self._device).eval()
        self._search = Search(**{**config["search"], **search})
        self.source_lang: str = config["source_lang"]
        self.target_lang: str = config["target_lang"]
        subwords = (folder / layout.SUBWORDS).read_bytes() if config["subwords"] else b""
        self._segment = segmenter(config["subwords"], subwords)
        self._stored = ExportedTables(folder)
        self._photo_reader = PhotoReader(config, self._stored, cpu, names)
        self._looks = any(each.reads for each in self._model.inputs.values())

    def prepare(
        self,
        sentence: str,
        photo: Image.Image | None,
        regions: list[dict[str, Any]] | None,
        size: tuple[int, int] | None,
    ) -> Prepared:
        """Checks one request, and reads its photograph, which is upright and RGB."""
        source = self._tokenized(sentence, photo, regions, size)
        reader, features, notes = self._photo_reader, {}, []
        if self._looks:
            if reader.needs_regions and regions is not None:
                source = reader.with_nouns_on_boxes(source)
            elif reader.needs_regions and photo:
                source = reader.detected(source, photo)
                if not source.regions:
                    notes.append("nothing that the sentence names was found in the photograph")
            if photo:
                features = reader.features(source, photo)
            elif self._config["backbones"] or not source.regions:
                notes.append("there is no photograph, so the sentence is translated without one")
        elif photo:
            notes.append("this model does not read the picture")
        if unknown := [unescape(w) for w in dict.fromkeys(source.words) if self._is_unknown(w)]:
            notes.append(f"the model's dictionary lacks these words: {' '.join(unknown)}")
        return Prepared(source, features, tuple(notes))

    def _is_unknown(self, word: str) -> bool:
        return any(self._source.index(each) < self._source.nspecial for each in self._segment(word))

    def _tokenized(self, text: str, photo: Image.Image | None, regions: Any, size: Any) -> Sentence:
        too_long = InputError(
            f"the sentence has over {MAX_OUTPUT_TOKENS} words, which is the limit. Split it."
        )
        if len(text) > _MAX_CHARACTERS:
            raise too_long
        size = size or (photo and photo.size)
        record = {
            "image": None,
            "size": list(size) if isinstance(size, tuple) else size,
            "regions": regions,
        }
        sentence = parse_sentence(record, text.split())
        if self._config["tokenizer"] == "multi30k":
            sentence = tokenized(sentence, self._config["source_lang"], "the sentence")
        if not sentence.words:
            raise InputError("the sentence is empty. Give some words to translate.")
        if (
            len(sentence.words) > MAX_OUTPUT_TOKENS
            or sum(len(self._segment(w)) for w in sentence.words) > 1000
        ):
            raise too_long
        return replace(sentence, size=sentence.size if sentence.regions or photo else None)

    @torch.inference_mode()
    def translate(self, prepared: Sequence[Prepared], nbest: int = 1) -> list[list[Translation]]:
        """Each request's ``nbest`` translations, best first."""
        if not prepared:
            return []
        sentences = [each.sentence for each in prepared]
        batch = BatchTables(
            self._stored, sentences, [each.features for each in prepared], self._photo_reader.shapes
        )
        words, encodings = self._source, []
        for sentence, example in zip(sentences, batch.examples, strict=True):
            pieces = [self._segment(word) for word in sentence.words]
            ids = np.array([words.index(piece) for own in pieces for piece in own])
            # Typed text may spell one of fairseq's own symbols.
            ids = np.append(np.where(ids < words.nspecial, words.unk(), ids), words.eos())
            encodings.append(encode(example, ids, np.array([*map(len, pieces)]), words.unk()))
        tokens = data_utils.collate_tokens(
            [torch.from_numpy(e.tokens) for e in encodings], words.pad()
        )
        collates = {each.key: each.open(batch) for each in self._model.inputs.values()}
        source = {
            "src_tokens": tokens,
            "src_lengths": (tokens != words.pad()).sum(dim=1),
            "inputs": gather(collates, [each.example for each in encodings], tokens.shape[1]),
        }
        sample = utils.apply_to_sample(
            lambda tensor: tensor.to(self._device), {"net_input": source}
        )
        search = self._search._replace(beam=max(self._search.beam, nbest))
        found = search.generator(self._model, self._target).generate([self._model], sample)
        return [
            [self._translation(hypothesis, each) for hypothesis in own[:nbest]]
            for own, each in zip(found, prepared, strict=True)
        ]

    def _translation(self, hypothesis: Mapping[str, Any], prepared: Prepared) -> Translation:
        config, (sentence, _, notes) = self._config, prepared
        text = data_utils.post_process(
            self._target.string(hypothesis["tokens"].cpu()), config["subwords"]
        )
        tokens = tuple(text.split())
        if config["tokenizer"] == "multi30k":
            text = detokenize(tokens, config["target_lang"])
        score = float(hypothesis["score"]) / math.log(2)
        return Translation(
            text, tokens, score, sentence.words, sentence.regions, sentence.size, notes
        )
