"""Reads a pretrained translator's tokeniser, and makes fairseq's dictionaries from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_mmt.common.downloads import from_hub
from fairseq_mmt.text.language_tags import LanguageTags, whole_vocabulary
from fairseq_mmt.text.pretrained import PRETRAINED_FOLDER, PretrainedSide, PretrainedText, packed

FAMILIES = ("t5", "marian", "m2m_100")  # NLLB is an M2M100
_FLAG = "--pretrained"
_FAIRSEQ_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")


class PretrainedVocabulary(NamedTuple):
    text: PretrainedText
    tokenizer: bytes
    symbols: list[list[str]]  # of each side's dictionary, after fairseq's own


def model_location(name: str) -> str:
    """The absolute path of a model's folder, or of the one in an export, or else the name."""
    inner = Path(name, PRETRAINED_FOLDER)
    return next((str(path.resolve()) for path in (inner, Path(name)) if path.is_dir()), name)


def read_vocabulary(name: str, langs: tuple[str, str]) -> PretrainedVocabulary:
    name = model_location(name)
    config, tokenizer = from_hub(name, _FLAG, lambda offline: _load(name, offline))
    tags = LanguageTags(config.to_dict(), tokenizer, langs, name, _FLAG)
    source = target = whole_vocabulary(tokenizer)
    target_size = config.vocab_size
    if getattr(tokenizer, "separate_vocabs", False):
        target, target_size = tokenizer.get_tgt_vocab(), config.decoder_vocab_size

    def side(ids: Mapping[str, int], size: int, prefix: list[int]) -> PretrainedSide:
        pad, eos, unk = (ids[getattr(tokenizer, f"{k}_token")] for k in ("pad", "eos", "unk"))
        return PretrainedSide(size=size, pad=pad, eos=eos, unk=unk, prefix=prefix)

    before = [*tags.source_tag, *tokenizer.tokenize(tags.instruction.strip())]
    start = [config.decoder_start_token_id, *map(target.__getitem__, tags.target_tag)]
    text = PretrainedText(
        name=name,
        source=side(source, config.vocab_size, [source[piece] for piece in before]),
        target=side(target, target_size, start),
    )
    symbols = [_symbols(text.source, source), _symbols(text.target, target)]
    return PretrainedVocabulary(text, packed(tokenizer), symbols)


def _load(name: str, offline: bool) -> tuple[Any, Any]:
    from fairseq_mmt.vision.pretrained import auto_load

    config = auto_load("AutoConfig", name, offline)
    if config.model_type not in FAMILIES:
        raise ValueError(f"it is a {config.model_type}, not a T5, Marian, M2M100 or NLLB")
    return config, auto_load("AutoTokenizer", name, offline)


def _symbols(side: PretrainedSide, ids: Mapping[str, int]) -> list[str]:
    """A dictionary's symbols. A row with no usable piece is named as fairseq's padding is."""
    pieces = {
        row: piece
        for piece, row in ids.items()
        if piece not in _FAIRSEQ_SYMBOLS and piece.split() == [piece]
    }
    return [pieces.get(row, f"madeupword{row:04}") for row in side.rows()[len(_FAIRSEQ_SYMBOLS) :]]
