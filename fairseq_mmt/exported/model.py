"""Translates with a model that ``export`` wrote."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.sequence_generator import SequenceGenerator
from PIL import Image
from safetensors.torch import load_file

from fairseq_mmt.captions.options import usual_batch_size
from fairseq_mmt.captions.requests import Request, Translation
from fairseq_mmt.captions.wishes import Wishes
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.precision import best_device, float32_by_default
from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.common.sentence_json import parse_sentence
from fairseq_mmt.databin.stored.examples import Encoding, Example, encode
from fairseq_mmt.exported import folder as layout
from fairseq_mmt.exported.photo_reader import PhotoReader, Prepared
from fairseq_mmt.exported.request_arrays import BatchTables, ExportedTables
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.models.explicit_terms import Specifier, TargetTerms
from fairseq_mmt.models.inputs import gather
from fairseq_mmt.tasks.loading import MAX_OUTPUT_TOKENS, Search, check_registered
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import tokenized

_MAX_CHARACTERS = 10_000
_MAX_PIECES = 1000
_SECOND_SENTENCE = re.compile(r"(\w{3}| )[.!?] \w")


class ExportedModel:
    """``options`` are those of ``Translator.load``, less any that are None."""

    photo_side: int | None = None
    batch_size = usual_batch_size(is_local_engine=False)

    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        config = layout.read_config(folder)
        for member in config.members:
            check_registered(member.arch, folder)
        self._codec = config.codec(
            (folder / layout.SUBWORDS).read_bytes() if config.subwords else b""
        )
        self._source = Dictionary.load(str(folder / f"dict.{config.source_lang}.txt"))
        self._target = Dictionary.load(str(folder / f"dict.{config.target_lang}.txt"))
        self._device = best_device(cpu := options.get("cpu", False))
        self._models = [self._load(folder, *member) for member in enumerate(config.members)]
        self._inputs = [spec for model in self._models for spec in model.inputs.values()]
        self._takes_terms = TargetTerms() in self._inputs
        self._generators: dict[int, SequenceGenerator] = {}  # by beam
        search = {name: options[name] for name in Search._fields if name in options}
        self._search = Search(**{**config.search, **search})
        self._tables = ExportedTables(folder)
        self._photo_reader = PhotoReader(config, self._tables, cpu, options)

    @float32_by_default()
    def _load(self, folder: Path, number: int, member: layout.Member) -> MultimodalModel:
        (weights, base), model_class = layout.member_files(number), ARCH_MODEL_REGISTRY[member.arch]
        cfg = model_class.config_class(**member.model)
        if "base_model" in member.model:
            cfg.base_model = str(folder / base)
        model = model_class.build(cfg, self._source, self._target)
        model.load_weights(load_file(folder / weights), cfg.equations)
        model.finish_training()
        return model.to(self._device).eval()

    def prepare(self, request: Request, photo: Image.Image | None) -> Prepared:
        """Checks one request, and reads its photograph, which is upright and RGB."""
        wishes = Wishes().but(gender=request.gender, formality=request.formality)
        source = self._tokenized(request, photo)
        if request.terms and not self._takes_terms:
            raise InputError("this model takes no terms. Train explicit_terms, or use en-de.")
        if any(spec.reads for spec in self._inputs) and not self._takes_terms:
            reading = self._photo_reader.read(source, photo, has_boxes=request.regions is not None)
        else:
            notes = ("this model does not read the picture",) if photo else ()
            reading = Prepared(source, {}, notes)
        return reading._replace(
            notes=(*reading.notes, *self._limitations(source.words, wishes)),
            text=" ".join(request.sentence.split()),
            terms=self._moved(request.sentence, request.terms or {}),
        )

    def _limitations(self, words: Sequence[str], wishes: Wishes) -> Iterator[str]:
        """Notes on what a request asks for and a trained model cannot do."""
        if unknown := [w for w in dict.fromkeys(words) if self._source.unk() in self._ids([w])]:
            yield f"the model's dictionary lacks these words: {unescape(' '.join(unknown))}"
        yield from (f'this model cannot be told "{wish}"' for wish in wishes if wish)
        if _SECOND_SENTENCE.search(" ".join(words)):
            yield "this model reads several sentences as one, and may drop some. Give each alone"

    def _moved(self, text: str, terms: Mapping[int, str]) -> dict[int, str]:
        """The terms by position among the model's words, in place of the words between spaces."""
        marks = tuple(Region(Box(0, 0, 1, 1), term, (at,), (at,)) for at, term in terms.items())
        sentence = Sentence(tuple(text.split()), regions=marks)
        moved = tokenized(sentence, self._codec.source, "the sentence").regions
        return {mark.heads[0]: mark.label for mark in moved}

    def _tokenized(self, request: Request, photo: Image.Image | None) -> Sentence:
        text, regions = request.sentence, request.regions
        too_long = InputError(
            f"the sentence has over {MAX_OUTPUT_TOKENS} words, which is the limit. Split it."
        )
        if len(text) > _MAX_CHARACTERS:
            raise too_long
        size = request.size or (photo and list(photo.size))
        sentence = parse_sentence({"image": None, "size": size, "regions": regions}, text.split())
        sentence = tokenized(sentence, self._codec.source, "the sentence")
        if not sentence.words:
            raise InputError("the sentence is empty. Give some words to translate.")
        if len(sentence.words) > MAX_OUTPUT_TOKENS or len(self._ids(sentence.words)) > _MAX_PIECES:
            raise too_long
        return replace(sentence, size=sentence.size if sentence.regions or photo else None)

    def _ids(self, words: Sequence[str], raw: str | None = None) -> list[int]:
        known = self._source
        # Typed text may spell one of fairseq's own symbols.
        ids = map(known.index, self._codec.pieces(words, raw))
        return [known.unk() if index < known.nspecial else index for index in ids]

    @torch.inference_mode()
    def translate(self, prepared: Sequence[Prepared], nbest: int = 1) -> list[list[Translation]]:
        """Each request's ``nbest`` translations, best first."""
        if not prepared:
            return []
        sentences, features = [r.sentence for r in prepared], [r.features for r in prepared]
        batch = BatchTables(self._tables, sentences, features, self._photo_reader.shapes)
        encodings, pad = [*map(self._encoded, prepared, batch.examples)], self._source.pad()
        tokens = data_utils.collate_tokens([torch.from_numpy(e.tokens) for e in encodings], pad)
        collates = {spec.key: spec.open(batch) for spec in self._inputs}
        source = {
            "src_tokens": tokens,
            "src_lengths": (tokens != pad).sum(dim=1),
            "inputs": gather(collates, [e.example for e in encodings], tokens.shape[1]),
        }
        sample = utils.apply_to_sample(
            lambda tensor: tensor.to(self._device), {"net_input": source}
        )
        if (beam := max(self._search.beam, nbest)) not in self._generators:
            self._generators = {
                beam: self._search._replace(beam=beam).generator(self._models, self._target)
            }
        beams = self._generators[beam].generate(self._models, sample)
        return [
            [self._translation(hypothesis, reading) for hypothesis in hypotheses[:nbest]]
            for hypotheses, reading in zip(beams, prepared, strict=True)
        ]

    def _encoded(self, reading: Prepared, example: Example) -> Encoding:
        source = reading.sentence.words, reading.text
        ids = np.array([*self._ids(*source), self._source.eos()])
        counts = np.array([*map(len, self._codec.pieces_by_word(*source))])
        encoding = encode(example, ids, counts, self._source.unk())
        specify = Specifier(self._codec, self._source, self._target)
        return specify(encoding, reading.terms) if reading.terms else encoding

    def _translation(
        self, hypothesis: Mapping[str, torch.Tensor], reading: Prepared
    ) -> Translation:
        pieces = self._target.string(hypothesis["tokens"].cpu()).split()
        words = self._codec.words_of_pieces(pieces, reading.text)
        text = self._codec.text_of_pieces(pieces, reading.text)
        source, score = reading.sentence, float(hypothesis["score"]) / math.log(2)
        return Translation(
            text, words, score, source.words, source.regions, source.size, reading.notes
        )
