"""Splits words into pieces one word at a time, so that every piece knows its word."""

import io
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Literal

# As fairseq's --post-process names them.
SubwordKind = Literal["subword_nmt", "sentencepiece"]
Segmenter = Callable[[str], Sequence[str]]


@lru_cache(maxsize=4)
def segmenter(kind: SubwordKind | None, model: bytes) -> Segmenter:
    """A function from a word to its pieces. With no ``kind``, words stay whole."""
    if kind is None:
        return lambda word: (word,)
    if kind == "sentencepiece":
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_proto=model)
        # A model may normalise a word away, and a link needs a token to stand on.
        return cache(lambda word: processor.encode(word, out_type=str) or ["▁"])
    from subword_nmt.apply_bpe import BPE

    merges = BPE(io.StringIO(model.decode()))
    return cache(lambda word: merges.segment_tokens([word]))


def is_piece(token: str) -> bool:
    """Whether it has a subword mark. A bare "@@" is a word of Multi30K's training text."""
    return token[1:].endswith("@@") or "▁" in token


def joined(kind: SubwordKind | None, pieces: Sequence[str]) -> str:
    if kind == "sentencepiece":
        return "".join(pieces).replace("▁", " ")
    line = " ".join(pieces)
    return f"{line} ".replace("@@ ", "") if kind else line
