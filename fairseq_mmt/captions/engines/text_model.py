"""A pretrained translator of transformers, run through CTranslate2."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import ctranslate2

from fairseq_mmt.captions.engines.conversion import FLAG, converted
from fairseq_mmt.captions.engines.cublas import load_cublas
from fairseq_mmt.captions.engines.pieces import load_tokenizer
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Candidate
from fairseq_mmt.common.downloads import announce
from fairseq_mmt.common.threads import workers_and_threads
from fairseq_mmt.text.language_tags import LanguageTags
from fairseq_mmt.text.letters import SPACE, UNKNOWN, Speller

MAX_SOURCE_TOKENS = 400
_BATCH_TOKENS = 1024
_SENTENCES_AT_ONCE = 32  # for all workers together, since each sentence takes about 20 MB
_BLANK = "<extra_id_0>"
_NAMES_LEAD = 0.8  # nats
_GET_CUBLAS = " To get that library, run: TORCH=gpu bash install.sh"


class TextModel:
    def __init__(self, settings: ReadySettings) -> None:
        self._settings, self.beam, name = settings, settings.beam, settings.text_model
        config, tokenizer, self._translator = converted(name, partial(_load, cpu=settings.cpu))
        self._tokenizer, self._special = tokenizer, set(tokenizer.all_special_tokens)
        # Of the families, only Marian splits its two languages differently.
        self._target_pieces = getattr(tokenizer, "spm_target", None)
        self._vocabulary = self._target_vocabulary = set(tokenizer.get_vocab())
        if getattr(tokenizer, "separate_vocabs", False):
            self._target_vocabulary = set(tokenizer.target_encoder)
        self._tags = LanguageTags(config, tokenizer, settings.langs, name, FLAG)
        self._speller = Speller(self._target_vocabulary, settings.plain_langs[1])
        # The other families have every letter, and so no good use for their unknown piece.
        self._writes_unknown = config["model_type"] == "t5"
        self._silent = self._special - {UNKNOWN} if self._writes_unknown else self._special
        self.can_read = lru_cache(2**14)(self._can_read)
        self.knows_name = lru_cache(2**14)(self._knows_name)

    def _can_read(self, word: str) -> bool:
        """Whether the word survives the model's vocabulary as it is."""
        pieces = self._tokenizer.tokenize(word)
        is_known = self._vocabulary.issuperset(pieces) and self._special.isdisjoint(pieces)
        return is_known and "".join(pieces).replace(SPACE, " ").strip() == word

    def can_write(self, word: str) -> bool:
        """Whether the word is unchanged after being cut into target pieces and joined again."""
        return self._text(self._pieces_of_target(word), word) == word

    def _knows_name(self, phrase: str) -> bool:
        """Whether T5, which was trained to fill blanks too, would fill one with these capitals."""
        if _BLANK not in self._vocabulary:
            return False
        question = [*self.source_pieces("I like the"), _BLANK, ".", self._tokenizer.eos_token]
        answers = [[_BLANK, *self.source_pieces(form)] for form in (phrase, phrase.lower())]
        results = self._translator.score_batch([question] * 2, answers)
        as_written, in_lower_case = (sum(result.log_probs[1:-1]) for result in results)
        return as_written - in_lower_case > _NAMES_LEAD

    def source_pieces(self, source: str) -> list[str]:
        return self._tokenizer.tokenize(source, verbose=False)

    def _source_tokens(self, source: str) -> list[str]:
        pieces = self.source_pieces(self._tags.instruction + source)
        return [*self._tags.source_tag, *pieces, self._tokenizer.eos_token]

    def _pieces_of_target(self, target: str) -> list[str]:
        if self._target_pieces:
            pieces = self._target_pieces.encode(target, out_type=str)
        else:
            pieces = self._tokenizer.tokenize(target, verbose=False)
        return [piece if piece in self._target_vocabulary else UNKNOWN for piece in pieces]

    def _target_tokens(self, target: str) -> list[str]:
        return self._tags.target_tag + self._pieces_of_target(target)

    def target_length(self, target: str) -> int:
        return len(self._pieces_of_target(target))

    def translate(
        self,
        sources: Sequence[str],
        nbest: int = 1,
        openings: Sequence[str] | None = None,
        unwanted: Sequence[str] = (),
    ) -> list[list[Candidate]]:
        """Each translation begins with its opening, and none has an ``unwanted`` word."""
        openings = openings or [""] * len(sources)
        results = self.search(sources, nbest, openings, unwanted) if sources else []
        return [
            [
                self._decoded(written, score, source, opening)
                for written, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for result, source, opening in zip(results, sources, openings, strict=True)
        ]

    def search(
        self,
        sources: Sequence[str],
        nbest: int,
        openings: Sequence[str] = (),
        unwanted: Sequence[str] = (),
    ) -> list[ctranslate2.TranslationResult]:
        """As ``translate``, but gives the network's own pieces and scores."""
        tokens = [self._source_tokens(source) for source in sources]
        forced = [self._target_tokens(opening) for opening in openings or [""] * len(sources)]
        banned = [self._pieces_of_target(word) for word in unwanted if self.can_write(word)]
        # Marian's decoder starts from it, so its row is no word's.
        banned += [[self._tokenizer.pad_token]] if self._target_pieces else []
        return self._translator.translate_batch(
            tokens,
            forced if any(forced) else None,
            max_batch_size=self._batch_tokens(tokens),
            batch_type="tokens",
            beam_size=max(self._settings.beam, nbest),
            num_hypotheses=nbest,
            length_penalty=self._settings.lenpen,
            max_decoding_length=max(map(_longest_translation, tokens)),
            disable_unk=not self._writes_unknown,
            suppress_sequences=banned or None,
            return_scores=True,
        )

    def _batch_tokens(self, sources: Sequence[Sequence[str]]) -> int:
        """A batch size that gives each worker a batch, with slack so no source is left over."""
        lengths, workers = [*map(len, sources)], self._translator.num_translators
        if workers == 1 and len(lengths) <= _SENTENCES_AT_ONCE:
            return _BATCH_TOKENS
        at_once = sum(lengths) * _SENTENCES_AT_ONCE // max(len(lengths), _SENTENCES_AT_ONCE)
        return min(at_once // workers + max(lengths, default=1) // 2, _BATCH_TOKENS)

    def _text(self, pieces: Sequence[str], context: str) -> str:
        """Joins pieces. Letters that the vocabulary lacks may come from a word of ``context``."""
        return self._speller.text((p for p in pieces if p not in self._silent), context)

    def _decoded(self, tokens: list[str], score: float, source: str, opening: str) -> Candidate:
        text = self._text(tokens[len(self._tags.target_tag) :], f"{source} {opening}")
        longest = _longest_translation(self._source_tokens(source))
        per_token = score * max(len(tokens), 1) ** (self._settings.lenpen - 1)
        flaw = "was cut off at the limit of its length" if len(tokens) >= longest else None
        return Candidate(text, per_token / math.log(2), flaw)

    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """For each source and target, each target token's score in nats, then that of the end."""
        tokens = [self._source_tokens(source) for source, _ in pairs]
        results = self._translator.score_batch(
            tokens,
            [self._target_tokens(target) for _, target in pairs],
            max_batch_size=self._batch_tokens(tokens),
            batch_type="tokens",
        )
        return [result.log_probs[len(self._tags.target_tag) :] for result in results]


def _longest_translation(source_tokens: Sequence[str]) -> int:
    return min(2 * len(source_tokens) + 20, MAX_SOURCE_TOKENS + 100)


def _load(folder: Path, cpu: bool) -> tuple[dict[str, object], Any, ctranslate2.Translator]:
    source = folder / "source"
    config = json.loads((source / "config.json").read_bytes())
    return config, load_tokenizer(source), _on_best_device(folder / "model", cpu)


def _on_best_device(model: Path, cpu: bool) -> ctranslate2.Translator:
    """Loads the model on a GPU if one works, and never in fp16, in which T5 overflows."""
    if not cpu and ctranslate2.get_cuda_device_count():
        try:
            load_cublas()
            has_int8 = "int8_float32" in ctranslate2.get_supported_compute_types("cuda")
            precision = "int8_float32" if has_int8 else "float32"
            translator = ctranslate2.Translator(str(model), "cuda", compute_type=precision)
            # It looks for cuBLAS only at its first product.
            translator.translate_batch([["."]], max_decoding_length=1)
            return translator
        except (OSError, RuntimeError, ValueError) as error:
            fix = _GET_CUBLAS if "libcublas" in str(error) else ""
            announce(f"CTranslate2 cannot use the GPU ({error}), so it translates on the CPU.{fix}")
    has_int8 = "int8_float32" in ctranslate2.get_supported_compute_types("cpu")
    workers, threads = workers_and_threads()
    return ctranslate2.Translator(
        str(model),
        compute_type="int8_float32" if has_int8 else "float32",
        inter_threads=workers,
        intra_threads=threads,
    )
