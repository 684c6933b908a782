"""Learns or reads one subword model for both languages."""

import io
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import open_bytes, read_lines
from fairseq_mmt.databin.stored.databin import MODEL_FILE
from fairseq_mmt.text.subwords import SubwordKind, segmenter

_MAX_MODEL_BYTES = 2**27


class SubwordChoice(NamedTuple):
    kind: SubwordKind
    size_or_file: int | Path

    @classmethod
    def of(cls, bpe: int | Path | None, pieces: int | Path | None) -> "SubwordChoice | None":
        """From the flags for BPE and for SentencePiece, if either is set."""
        if bpe:
            return cls("subword_nmt", bpe)
        return cls("sentencepiece", pieces) if pieces else None


def subword_model(choice: SubwordChoice, text: Sequence[Sequence[str]]) -> bytes:
    """Reads the model's file, or learns a model from ``text``, which has both languages."""
    kind, source = choice
    if isinstance(source, Path):
        return _read_codes(source) if kind == "subword_nmt" else _read_sentencepiece(source)
    if not text:
        raise InputError(
            "subwords are learned on train, and there is none. Give --bpe-codes or "
            f"--sentencepiece-model the {MODEL_FILE} of the data-bin that was trained on."
        )
    return (_learn_codes if kind == "subword_nmt" else _learn_sentencepiece)(text, source)


def _learn_codes(text: Sequence[Sequence[str]], merges: int) -> bytes:
    from subword_nmt.learn_bpe import learn_bpe

    counts = [f"{word} {count}\n" for word, count in Counter(chain.from_iterable(text)).items()]
    codes = io.StringIO()
    with redirect_stderr(io.StringIO()):
        learn_bpe(counts, codes, merges, is_dict=True)
    if codes.getvalue().count("\n") < 2:
        raise InputError("the training text is too small to learn a merge from. Leave out --bpe.")
    return codes.getvalue().encode()


def _learn_sentencepiece(text: Sequence[Sequence[str]], size: int) -> bytes:
    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=map(" ".join, text),
            model_writer=model,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            # Or the output would be spelled unlike the references.
            normalization_rule_name="identity",
            minloglevel=2,
        )
    except RuntimeError:
        raise InputError(
            f"SentencePiece cannot learn {size:,} pieces: there must be more pieces than "
            "characters in the text. Raise --sentencepiece."
        ) from None
    return model.getvalue()


def _read_codes(path: Path) -> bytes:
    lines = read_lines(path)
    header = [lines[0].strip()] if lines and lines[0].startswith("#version:") else []
    rows = [line.split() for line in lines[len(header) :]]
    for number, row in enumerate(rows or [[]], 1 + len(header)):
        if not (len(row) == 2 or (len(row) == 3 and row[2].isdecimal())):
            raise InputError(
                f"{path}, line {number}: BPE codes have two pieces on each line. Give the file "
                "that subword-nmt learn-bpe or fastBPE wrote."
            )
    if header and header[0] not in ("#version: 0.1", "#version: 0.2"):
        raise InputError(f"{path}, line 1: subword-nmt knows the versions 0.1 and 0.2 only.")
    if len(rows[0]) == 3:  # fastBPE adds counts, and marks the end of a word as version 0.2 does
        header = ["#version: 0.2"]
    return "".join(f"{line}\n" for line in (*header, *(" ".join(r[:2]) for r in rows))).encode()


def _read_sentencepiece(path: Path) -> bytes:
    with open_bytes(path) as stream:
        model = stream.read(_MAX_MODEL_BYTES)
    try:
        segmenter("sentencepiece", model)("a")
    except RuntimeError:
        raise InputError(f"{path} is no SentencePiece model. Give its .model file.") from None
    return model
