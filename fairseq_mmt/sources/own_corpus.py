"""A user's own corpus: ``P.en``, ``P.de`` and, for pictures, ``P.jsonl``."""

from dataclasses import replace
from pathlib import Path

from fairseq_mmt.corpus.json_form import from_json
from fairseq_mmt.corpus.retokenizing import tokenized
from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.corpus.splits import RawText, Split
from fairseq_mmt.sources.multi30k import picture_name
from fairseq_mmt.sources.parallel_text import check_words, read_raw, read_targets, read_words
from fairseq_mmt.support.errors import InputError, check_line_counts
from fairseq_mmt.support.files import plain_or_gzipped, read_lines
from fairseq_mmt.text.codec import ON_WHITESPACE, TextCodec, Tokenizer
from fairseq_mmt.text.moses import is_normalized


def corpus_files(prefix: str, source_lang: str, target_lang: str) -> list[Path]:
    suffixes = (source_lang, target_lang, "jsonl")
    return [plain_or_gzipped(Path(f"{prefix}.{suffix}")) for suffix in suffixes]


def read_split(name: str, prefix: str, codec: TextCodec, may_be_tokenized: bool = False) -> Split:
    """With ``may_be_tokenized``, files in Multi30K's form stay so: a second pass splits escapes."""
    source, target, pictures = corpus_files(prefix, codec.source_lang, codec.target_lang)
    words = read_words(source)
    targets, raw = None, RawText([*map(" ".join, words)])

    def tokenizer(own: Tokenizer, lines: list[str]) -> Tokenizer:
        return ON_WHITESPACE if may_be_tokenized and is_normalized(lines) else own

    if target.exists() or name == "train":
        raw = raw._replace(reference=(written := read_raw(target)))
        targets = read_targets(target, tokenizer(codec.target, written), source, len(words))
    if pictures.exists():
        sentences = read_pictures(pictures, words, source)
    else:
        sentences = [Sentence(line_words) for line_words in words]
    own = tokenizer(codec.source, raw.source)
    for at, sentence in enumerate(sentences):
        sentences[at] = tokenized(sentence, own, f"{source}, line {at + 1}")
        check_words(sentences[at].words, source, at + 1)
    return Split(name, sentences, targets, range(1, len(words) + 1), len(words), raw=raw)


def read_pictures(path: Path, words: list[tuple[str, ...]], source: Path) -> list[Sentence]:
    lines = read_lines(path)
    if lines and lines[0].lstrip().startswith("["):
        raise InputError(f"{path}, line 1: this is a JSON list. Write one object a line.")
    check_line_counts(path, len(lines), source, len(words))
    sentences = (
        from_json(line, line_words, f"{path}, line {number}")
        for number, (line, line_words) in enumerate(zip(lines, words, strict=True), 1)
    )
    return [replace(s, image=picture_name(s.image) or s.image) if s.image else s for s in sentences]


def numbered_prefixes(name: str, prefixes: str | None) -> dict[str, str]:
    """fairseq's naming of a list with commas: test, test1, test2."""
    listed = prefixes.split(",") if prefixes else []
    return {f"{name}{number or ''}": prefix for number, prefix in enumerate(listed)}
