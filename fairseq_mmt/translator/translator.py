"""From a sentence and a photograph to a translation."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.models import ARCH_MODEL_REGISTRY
from PIL import Image
from safetensors.torch import load_file

from fairseq_mmt._errors import InputError
from fairseq_mmt._precision import best_device
from fairseq_mmt._tokenizer import detokenize
from fairseq_mmt.corpus.json_form import parse_sentence
from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.corpus.subwords import segmenter
from fairseq_mmt.data.examples import encode
from fairseq_mmt.data.inputs import gather
from fairseq_mmt.preprocessing.alignment import tokenized
from fairseq_mmt.tasks.loading import MAX_OUTPUT_TOKENS, Search, check_registered
from fairseq_mmt.translator import folder as layout
from fairseq_mmt.translator.batch import Batch, Stored
from fairseq_mmt.translator.eyes import Eyes
from fairseq_mmt.translator.requests import Request, Translation
from fairseq_mmt.vision.photos import load_photo, upright_rgb

_Seen = tuple[Sentence, dict[str, np.ndarray], tuple[str, ...]]
_MAX_CHARACTERS = 10_000


class Translator:
    """An exported model. Make one with ``load``. Bad input raises ``InputError``."""

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        cpu: bool = False,
        beam: int | None = None,
        lenpen: float | None = None,
        unkpen: float | None = None,
        detector: str | None = None,
        backbone: str | None = None,
        tagger: str | None = None,
    ) -> "Translator":
        """Opens what ``fairseq-mmt export`` wrote. Each option replaces the model's own."""
        search = {"beam": beam, "lenpen": lenpen, "unkpen": unkpen}
        names = {"detector": detector, "backbone": backbone, "tagger": tagger}
        return cls(Path(path), cpu, _given(search), _given(names))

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
        task = SimpleNamespace(
            loads_pictures=True, source_dictionary=self._source, target_dictionary=self._target
        )
        self._model = model_class.build_model(model_class.config_class(**config["model"]), task)
        self._model.load_weights(load_file(folder / layout.WEIGHTS))
        self._device = best_device(cpu)
        self._model.to(self._device).eval()
        self._generator = Search(**{**config["search"], **search}).generator(
            self._model, self._target
        )
        subwords = (folder / layout.SUBWORDS).read_bytes() if config["subwords"] else b""
        self._segment = segmenter(config["subwords"], subwords)
        self._stored = Stored(folder)
        self._eyes = Eyes(config, self._stored, cpu, names)
        self._looks = any(each.reads for each in self._model.inputs.values())

    def translate(
        self,
        sentence: str,
        image: str | os.PathLike[str] | Image.Image | None = None,
        *,
        regions: Sequence[Mapping[str, Any]] | None = None,
        size: tuple[int, int] | None = None,
    ) -> Translation:
        """Tokenises, detects, links, extracts, translates and detokenises. See ``Request``."""
        return self._decode([self._look(Request(sentence, image, regions, size))])[0]

    def translate_all(
        self, requests: Iterable[Request], batch_size: int = 32
    ) -> Iterator[Translation]:
        """In order, and without holding more than a batch."""
        looked = map(self._look, requests)
        while batch := list(islice(looked, batch_size)):
            yield from self._decode(batch)

    def _look(self, request: Request) -> _Seen:
        photo = None
        if isinstance(request.image, Image.Image):
            photo = upright_rgb(request.image)
        elif request.image is not None:
            photo = load_photo(Path(request.image))
        sentence = self._tokenized(request, photo)
        if not self._looks:
            return sentence, {}, ("this model does not read the picture",) if photo else ()
        eyes, notes = self._eyes, []
        if eyes.needs_regions and request.regions is not None:
            sentence = eyes.with_nouns_on_boxes(sentence)
        elif eyes.needs_regions and photo:
            sentence = eyes.detected(sentence, photo)
            if not sentence.regions:
                notes.append("nothing that the sentence names was found in the photograph")
        if not photo and (self._config["backbones"] or not sentence.regions):
            notes.append("there is no photograph, so the sentence is translated without one")
        return sentence, eyes.features(sentence, photo) if photo else {}, tuple(notes)

    def _tokenized(self, request: Request, photo: Image.Image | None) -> Sentence:
        too_long = InputError(
            f"the sentence has over {MAX_OUTPUT_TOKENS} words, which is the limit. Split it."
        )
        if len(request.sentence) > _MAX_CHARACTERS:
            raise too_long
        size = request.size or (photo and photo.size)
        regions = request.regions
        if isinstance(regions, list | tuple):
            regions = [_with_lists(each) if isinstance(each, Mapping) else each for each in regions]
        record = {
            "image": None,
            "size": list(size) if isinstance(size, tuple) else size,
            "regions": regions,
        }
        sentence = parse_sentence(record, request.sentence.split())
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
    def _decode(self, seen: Sequence[_Seen]) -> list[Translation]:
        sentences = [sentence for sentence, _, _ in seen]
        batch = Batch(
            self._stored, sentences, [features for _, features, _ in seen], self._eyes.shapes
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
        found = self._generator.generate([self._model], sample)
        return [self._translation(own[0], each) for own, each in zip(found, seen, strict=True)]

    def _translation(self, hypothesis: Mapping[str, Any], seen: _Seen) -> Translation:
        config, (sentence, _, notes) = self._config, seen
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


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _with_lists(region: Mapping[str, Any]) -> dict[str, Any]:
    """Python callers pass tuples and arrays where JSON has lists."""
    return {
        key: np.asarray(value).tolist() if isinstance(value, tuple | range | np.ndarray) else value
        for key, value in region.items()
    }
