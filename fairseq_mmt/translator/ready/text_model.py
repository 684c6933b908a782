"""A pretrained translator of transformers, run through CTranslate2."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import transformers

from fairseq_mmt.support.downloads import announce, cache_folder, from_hub, made_once
from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.files import file_state, fingerprint
from fairseq_mmt.text.language_tags import LanguageTags, whole_vocabulary
from fairseq_mmt.text.pretrained import PRETRAINED_FOLDER
from fairseq_mmt.translator.ready.settings import DOWNLOAD_SIZES, ReadySettings

CONVERSION_VERSION = 1
FAMILIES = ("t5", "marian", "m2m_100", "mbart")  # NLLB is an M2M100
MAX_SOURCE_TOKENS = 400
_BATCH_TOKENS = 256
_FLAG = "--text-model"


class Decoded(NamedTuple):
    text: str
    score: float  # log-probability per token, in bits
    is_cut: bool = False  # at the limit of length


class TextModel:
    def __init__(self, settings: ReadySettings) -> None:
        self._settings, name = settings, settings.text_model
        folder = _converted(name)
        config = json.loads((folder / "source" / "config.json").read_bytes())
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            folder / "source", trust_remote_code=False
        )
        self._special = set(self._tokenizer.all_special_ids)
        langs = settings.source_lang, settings.target_lang
        tags = LanguageTags(config, self._tokenizer, langs, name, _FLAG)
        self._instruction, self._target_tag = tags.instruction, tags.target_tag
        if tags.source_tag:
            self._tokenizer.src_lang = tags.source_tag[0].strip("_")
        has_gpu = not settings.cpu and ctranslate2.get_cuda_device_count() > 0
        self._translator = ctranslate2.Translator(
            str(folder / "model"), "cuda" if has_gpu else "cpu", compute_type="auto"
        )
        self.can_write = lru_cache(2**14)(self._can_write)

    def _can_write(self, word: str) -> bool:
        """Whether the word survives the model's vocabulary as it is."""
        pieces = self._tokenizer.tokenize(word)
        has_special = not self._special.isdisjoint(self._tokenizer.convert_tokens_to_ids(pieces))
        return not has_special and self._tokenizer.convert_tokens_to_string(pieces).strip() == word

    def source_tokens(self, source: str) -> list[str]:
        text = self._instruction + source
        ids = self._tokenizer(text, verbose=False).input_ids
        # Marian names its ids by the target's vocabulary, which is the source's too.
        return self._tokenizer.convert_ids_to_tokens(ids)

    def _target_tokens(self, target: str) -> list[str]:
        ids = self._tokenizer(text_target=target, add_special_tokens=False, verbose=False).input_ids
        return self._target_tag + self._tokenizer.convert_ids_to_tokens(ids)

    def target_length(self, target: str) -> int:
        return len(self._target_tokens(target)) - len(self._target_tag)

    def translate(
        self, sources: Sequence[str], nbest: int = 1, openings: Sequence[str] | None = None
    ) -> list[list[Decoded]]:
        """Each translation begins with its opening."""
        if not sources:
            return []
        tokens = [self.source_tokens(source) for source in sources]
        forced = [self._target_tokens(each) for each in openings or [""] * len(sources)]
        longest = min(2 * max(map(len, tokens)) + 20, MAX_SOURCE_TOKENS + 100)
        beam = max(self._settings.beam, nbest)
        results = self._translator.translate_batch(
            tokens,
            forced if any(forced) else None,
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=beam,
            num_hypotheses=nbest,
            length_penalty=self._settings.lenpen,
            max_decoding_length=longest,
            disable_unk=True,
            return_scores=True,
        )
        return [
            [self._decoded(*each, longest) for each in zip(one.hypotheses, one.scores, strict=True)]
            for one in results
        ]

    def _decoded(self, tokens: list[str], score: float, longest: int) -> Decoded:
        ids = self._tokenizer.convert_tokens_to_ids(tokens[len(self._target_tag) :])
        text = self._tokenizer.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        per_token = score * max(len(tokens), 1) ** (self._settings.lenpen - 1)
        return Decoded(text.strip(), per_token / math.log(2), len(tokens) >= longest)

    def log_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """Of each target's tokens given its source, in nats. The last is that of its end."""
        results = self._translator.score_batch(
            [self.source_tokens(source) for source, _ in pairs],
            [self._target_tokens(target) for _, target in pairs],
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
        )
        return [result.log_probs[len(self._target_tag) :] for result in results]


def _converted(name: str) -> Path:
    """The model in int8, with its tokeniser. It needs neither the original nor a network."""
    if (exported := Path(name, PRETRAINED_FOLDER)).is_dir():
        name = str(exported)
    key = fingerprint(CONVERSION_VERSION, file_state(Path(name).resolve()) or name)
    folder = cache_folder() / "text-models" / f"{Path(name).name[:60]}-{key}"
    return made_once(folder, lambda new: _convert(name, new))


def _convert(name: str, folder: Path) -> None:
    def load(offline: bool) -> tuple[Any, Any]:
        options: dict[str, Any] = {"local_files_only": offline, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if config.model_type not in FAMILIES:
            raise ValueError(f"it is a {config.model_type}, not a T5, Marian, M2M100 or mBART")
        if not getattr(config, "share_encoder_decoder_embeddings", True):
            raise ValueError("CTranslate2 cannot run a Marian model with two vocabularies")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        return transformers.AutoModelForSeq2SeqLM.from_pretrained(name, **options), tokenizer

    model, tokenizer = from_hub(name, _FLAG, load, DOWNLOAD_SIZES.get(name, ""))
    announce(f"Converting {name} for CTranslate2. This is done once.")

    class Converter(ctranslate2.converters.TransformersConverter):
        def load_model(self, *_: object, **__: object) -> Any:
            return model

        def load_tokenizer(self, *_: object, **__: object) -> Any:
            return tokenizer

    source = folder / "source"
    model.config.save_pretrained(source)  # the converter reads it before it asks for the model
    tokenizer.save_pretrained(source)
    vocabulary = whole_vocabulary(tokenizer)
    tokenizer.get_vocab = lambda: vocabulary
    try:
        Converter(str(source)).convert(str(folder / "model"), quantization="int8")
    except (ValueError, NotImplementedError) as error:
        raise SetupError(f'CTranslate2 cannot run "{name}" ({error}). Check {_FLAG}.') from None
