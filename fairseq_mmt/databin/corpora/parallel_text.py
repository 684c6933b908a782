"""Text files with one sentence a line."""

from pathlib import Path

from fairseq_mmt.common.errors import InputError, check_line_counts
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.common.sentence import MAX_WORDS
from fairseq_mmt.text.codec import ON_WHITESPACE, Tokenizer

_RESERVED = frozenset({"<s>", "</s>", "<pad>"})


def check_words(words: tuple[str, ...], place: str) -> None:
    if len(words) > MAX_WORDS:
        raise InputError(
            f"{place}: {len(words):,} words are over the limit of {MAX_WORDS:,}. "
            "Put each sentence on a line of its own."
        )
    if not _RESERVED.isdisjoint(words):
        raise InputError(
            f"{place}: {min(_RESERVED.intersection(words))} is one of fairseq's "
            "own symbols. Remove it from the text."
        )


def words_of(line: str, tokenizer: Tokenizer, place: str) -> tuple[str, ...]:
    check_words(words := tuple(line.split()), place)
    if tokenizer.rules != "none":
        check_words(words := tokenizer.words(line), place)
    return words


def read_words(path: Path, tokenizer: Tokenizer = ON_WHITESPACE) -> list[tuple[str, ...]]:
    lines = enumerate(read_lines(path), 1)
    sentences = [words_of(line, tokenizer, f"{path}, line {number}") for number, line in lines]
    if not sentences:
        raise InputError(f"{path} is empty. It needs one sentence a line.")
    return sentences


def read_raw(path: Path) -> list[str]:
    return [" ".join(words) for words in read_words(path)]


def read_targets(
    path: Path, tokenizer: Tokenizer, source: Path, source_count: int
) -> list[tuple[str, ...]]:
    targets = read_words(path, tokenizer)
    check_line_counts(path, len(targets), source, source_count)
    return targets
