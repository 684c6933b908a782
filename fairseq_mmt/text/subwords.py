"""Splits words into pieces one word at a time, so that every piece knows its word."""

import io
from collections.abc import Callable, Sequence
from functools import cache

Segmenter = Callable[[str], Sequence[str]]


def segmenter(kind: str | None, model: bytes = b"") -> Segmenter:
    """``kind`` is ``subword_nmt``, ``sentencepiece`` or, for whole words, None."""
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
