"""A user's own corpus: ``P.en``, ``P.de`` and, for pictures, ``P.jsonl``."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.common.files import plain_or_gzipped, read_lines
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.sentence_json import from_json
from fairseq_mmt.databin.corpora.multi30k import picture_name
from fairseq_mmt.databin.corpora.parallel_text import check_words, read_raw, read_words, words_of
from fairseq_mmt.databin.stored.splits import RawText, Split
from fairseq_mmt.text.codec import ON_WHITESPACE, TextCodec, Tokenizer
from fairseq_mmt.text.moses import is_normalized
from fairseq_mmt.text.retokenizing import tokenized


def corpus_files(prefix: str, source_lang: str, target_lang: str) -> list[Path]:
    suffixes = (source_lang, target_lang, "jsonl")
    return [plain_or_gzipped(Path(f"{prefix}.{suffix}")) for suffix in suffixes]


class Names(NamedTuple):
    """The columns or keys to read in a file of captions. None stands for the usual one."""

    text: str | None
    target: str | None
    image: str | None


def is_caption_file(prefix: str, langs: Sequence[str]) -> bool:
    """Whether ``prefix`` is a file or folder of captions, with no text files of that prefix."""
    return os.path.exists(prefix) and not corpus_files(prefix, *langs)[0].exists()


def read_split(name: str, prefix: str, codec: TextCodec, may_be_tokenized: bool = False) -> Split:
    source, target, pictures = corpus_files(prefix, codec.source_lang, codec.target_lang)
    words, references = read_words(source), None
    if target.exists() or name == "train":
        references = read_raw(target)
        check_line_counts(target, len(references), source, len(words))
    if pictures.exists():
        sentences = read_pictures(pictures, words, source)
    else:
        sentences = [Sentence(line_words) for line_words in words]

    def place(at: int, is_target: bool) -> str:
        return f"{target if is_target else source}, line {at + 1}"

    return tokenized_split(name, sentences, references, codec, may_be_tokenized, place)


def tokenized_split(
    name: str,
    sentences: list[Sentence],
    references: list[str] | None,
    codec: TextCodec,
    may_be_tokenized: bool,
    place: Callable[[int, bool], str],
) -> Split:
    """Tokenises both sides. With ``may_be_tokenized``, text in Multi30K's form stays as it is."""

    def choose(usual: Tokenizer, lines: list[str]) -> Tokenizer:
        # A second pass would split Moses' escapes.
        return ON_WHITESPACE if may_be_tokenized and is_normalized(lines) else usual

    raw, targets = RawText([" ".join(sentence.words) for sentence in sentences], references), None
    if references is not None:
        tokenizer = choose(codec.target, references)
        targets = [words_of(line, tokenizer, place(at, True)) for at, line in enumerate(references)]
    tokenizer = choose(codec.source, raw.source)
    sentences = [tokenized(s, tokenizer, place(at, False)) for at, s in enumerate(sentences)]
    for at, sentence in enumerate(sentences):
        check_words(sentence.words, place(at, False))
    return Split(name, sentences, targets, range(1, len(sentences) + 1), len(sentences), raw=raw)


def read_pictures(path: Path, words: list[tuple[str, ...]], source: Path | str) -> list[Sentence]:
    lines = read_lines(path)
    if lines and lines[0].lstrip().startswith("["):
        raise InputError(f"{path}, line 1: this is a JSON list. Write one object a line.")
    check_line_counts(path, len(lines), source, len(words))
    sentences = (
        from_json(line, line_words, f"{path}, line {number}")
        for number, (line, line_words) in enumerate(zip(lines, words, strict=True), 1)
    )
    return [replace(s, image=picture_name(s.image) or s.image) if s.image else s for s in sentences]
