"""A user's own corpus: ``P.en``, ``P.de`` and, for pictures, ``P.jsonl``."""

from pathlib import Path

from fairseq_mmt.corpus.json_form import from_json
from fairseq_mmt.corpus.retokenizing import tokenized
from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.corpus.splits import Split
from fairseq_mmt.sources.parallel_text import check_words, read_targets, read_words
from fairseq_mmt.support.errors import InputError, check_line_counts
from fairseq_mmt.support.files import plain_or_gzipped, read_lines
from fairseq_mmt.text.codec import TextCodec


def corpus_files(prefix: str, source_lang: str, target_lang: str) -> list[Path]:
    suffixes = (source_lang, target_lang, "jsonl")
    return [plain_or_gzipped(Path(f"{prefix}.{suffix}")) for suffix in suffixes]


def read_split(name: str, prefix: str, codec: TextCodec) -> Split:
    source, target, pictures = corpus_files(prefix, codec.source_lang, codec.target_lang)
    words = read_words(source)
    targets = None
    if target.exists() or name == "train":
        targets = read_targets(target, codec.target, source, len(words))
    if pictures.exists():
        sentences = read_pictures(pictures, words, source)
    else:
        sentences = [Sentence(line_words) for line_words in words]
    for at, sentence in enumerate(sentences):
        sentences[at] = tokenized(sentence, codec.source, f"{source}, line {at + 1}")
        check_words(sentences[at].words, source, at + 1)
    return Split(name, sentences, targets, range(1, len(words) + 1), len(words))


def read_pictures(path: Path, words: list[tuple[str, ...]], source: Path) -> list[Sentence]:
    lines = read_lines(path)
    if lines and lines[0].lstrip().startswith("["):
        raise InputError(f"{path}, line 1: this is a JSON list. Write one object a line.")
    check_line_counts(path, len(lines), source, len(words))
    return [
        from_json(line, line_words, f"{path}, line {number}")
        for number, (line, line_words) in enumerate(zip(lines, words, strict=True), 1)
    ]


def numbered_prefixes(name: str, prefixes: str | None) -> dict[str, str]:
    """fairseq's naming of a list with commas: test, test1, test2."""
    listed = prefixes.split(",") if prefixes else []
    return {f"{name}{number or ''}": prefix for number, prefix in enumerate(listed)}
