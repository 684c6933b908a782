"""A split's two sides as the pieces that a model reads and writes."""

from itertools import chain

import numpy as np

from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.splits import Split
from fairseq_mmt.text.codec import TextCodec


def store_source_pieces(databin: DataBin, split: Split) -> list[list[str]]:
    """Notes how many pieces each word has, so that links can follow."""
    raws = split.raw.source if split.raw else [None] * len(split.sentences)
    by_word = [
        databin.codec.pieces_by_word(sentence.words, raw)
        for sentence, raw in zip(split.sentences, raws, strict=True)
    ]
    if databin.codec.subwords:
        counts = [*map(len, chain.from_iterable(by_word))]
        databin.write_array(f"{FOLDER}/{split.name}/pieces.npy", np.array(counts, np.int32))
    return [[*chain.from_iterable(sentence)] for sentence in by_word]


def target_pieces(codec: TextCodec, split: Split) -> list[list[str]]:
    if codec.cased and split.raw:
        return [*map(codec.target_pieces, split.raw.reference or ())]
    return [*map(codec.pieces, split.targets or ())]
