"""Converts a pretrained translator of transformers for CTranslate2, once."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from fairseq_mmt.captions.settings import DOWNLOAD_SIZES
from fairseq_mmt.common.downloads import announce, cache_folder, from_hub, opened
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.text import opus_mt
from fairseq_mmt.text.language_tags import whole_vocabulary
from fairseq_mmt.text.pretrained import PRETRAINED_FOLDER

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

CONVERSION_VERSION = 2
FAMILIES = ("t5", "marian", "m2m_100", "mbart")  # NLLB is an M2M100
FLAG = "--text-model"
_Loaded = TypeVar("_Loaded")


def converted(name: str, load: Callable[[Path], _Loaded]) -> _Loaded:
    """Calls ``load`` on the cached int8 copy of a model and its tokeniser, made on first use."""
    opus_mt.check_exists(name)
    if (exported := Path(name, PRETRAINED_FOLDER)).is_dir():
        name = str(exported)
    key = fingerprint(CONVERSION_VERSION, file_state(Path(name).resolve()) or name)
    folder = cache_folder() / "text-models" / f"{Path(name).name[:60]}-{key}"
    return opened(folder, lambda new: _convert(name, new), load)


def _convert(name: str, folder: Path) -> None:
    import ctranslate2
    import transformers

    def load(offline: bool) -> "tuple[transformers.PreTrainedModel, Any]":
        options = {"local_files_only": offline, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if config.model_type not in FAMILIES:
            raise ValueError(f"it is a {config.model_type}, not a T5, Marian, M2M100 or mBART")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, local_files_only=offline, trust_remote_code=False
        )
        return model, tokenizer

    try:
        model, tokenizer = from_hub(name, FLAG, load, DOWNLOAD_SIZES.get(name, ""))
    except SetupError as error:
        raise opus_mt.with_way_out(name, error) from None
    announce(f"Converting {name} for CTranslate2. This is done once.")

    class Converter(ctranslate2.converters.TransformersConverter):
        def _load(self) -> object:
            is_marian = model.config.model_type == "marian"
            return _marian_spec(model, tokenizer) if is_marian else super()._load()

        def load_model(self, *_: object, **__: object) -> object:
            return model

        def load_tokenizer(self, *_: object, **__: object) -> object:
            return tokenizer

    source = folder / "source"
    model.config.save_pretrained(source)  # the converter reads it before it asks for the model
    tokenizer.save_pretrained(source)
    vocabulary = whole_vocabulary(tokenizer)
    tokenizer.get_vocab = lambda: vocabulary
    try:
        Converter(str(source)).convert(str(folder / "model"), quantization="int8")
    except (ValueError, NotImplementedError) as error:
        raise SetupError(f'CTranslate2 cannot run "{name}" ({error}). Check {FLAG}.') from None


def _marian_spec(model: Any, tokenizer: "PreTrainedTokenizerBase") -> object:
    """Replaces CTranslate2's Marian converter, which knows one vocabulary and starts from zeros.

    Zeros are the embedding of ``<pad>`` in a published model, but not in a fine-tuned one.
    """
    import torch
    from ctranslate2.converters.transformers import BartLoader

    def listed(ids: dict[str, int], size: int) -> list[str]:
        pieces = {row: piece for piece, row in ids.items()}
        return [pieces.get(row, f"madeupword{row:04}") for row in range(size)]

    source = listed(tokenizer.get_vocab(), len(model.get_encoder().embed_tokens.weight))
    target_ids = tokenizer.target_encoder if tokenizer.separate_vocabs else tokenizer.get_vocab()
    target = listed(target_ids, len(model.lm_head.weight))
    model.config.normalize_before = model.config.normalize_embedding = False
    with torch.no_grad():
        spec = BartLoader().get_model_spec(model.requires_grad_(False))
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.config.bos_token = spec.config.eos_token = tokenizer.eos_token
    spec.config.unk_token = tokenizer.unk_token
    spec.config.decoder_start_token = target[model.config.decoder_start_token_id]
    return spec
