"""Looks words up in fastText, word2vec or spaCy vectors. Files are streamed, not loaded."""

import codecs
import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from tqdm import tqdm

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import decode, open_bytes
from fairseq_mmt.common.replacement import GZIP_MARK
from fairseq_mmt.common.spacy_pipelines import load_pipeline

if TYPE_CHECKING:
    from fasttext.FastText import _FastText
    from spacy.vocab import Vocab

MAX_VECTOR_SIZE = 4096
_MAX_LINE_BYTES = 2**20
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_LARGE_PIPELINE = re.compile(r"[a-z]{2,3}_core_(web|news)_lg")


def fetched_vectors(source: str) -> str | Path | None:
    """The place of a large spaCy pipeline. No other name is fetched, as it may be a wrong path."""
    if not _LARGE_PIPELINE.fullmatch(source) or Path(source).is_file():
        return None
    from fairseq_mmt.common.spacy_releases import pipeline_place

    return pipeline_place(source)


def look_up(source: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vector of each word that ``source`` knows, in that spelling or in another case."""
    path = Path(source)
    if not path.is_file():
        return _from_spacy(source, words)
    with open_bytes(path) as stream:
        if stream.read(4) == _FASTTEXT_MAGIC:
            model = _fasttext_model(path)
            return {word: model.get_word_vector(word) for word in words}
        is_binary, rows = _rows(stream, path)
        lowered = {word.lower() for word in words}
        exact: dict[str, np.ndarray] = {}
        any_case: dict[str, np.ndarray] = {}
        for place, word, values in tqdm(rows, path.name, unit=" words", leave=False, disable=None):
            if word.lower() in lowered:
                vector = np.frombuffer(values, "<f4") if is_binary else _parse(values, path, place)
                exact.setdefault(word, vector)
                # Such files list common words first, so the first spelling is the usual one.
                any_case.setdefault(word.lower(), vector)
    return {w: exact.get(w, any_case[w.lower()]) for w in words if w.lower() in any_case}


def commonest(source: str, count: int, other_than: Collection[str]) -> list[str]:
    """The source's first ``count`` words, in lower case. Sources list common words first."""
    words: dict[str, None] = {}
    for word in map(str.lower, _listed_words(source)):
        if len(words) == count:
            break
        if word not in other_than:
            words[word] = None
    return list(words)


def _listed_words(source: str) -> Iterator[str]:
    path = Path(source)
    if not path.is_file():
        vocab = _spacy_vocab(source)
        keys = sorted(vocab.vectors.key2row, key=vocab.vectors.key2row.get)
        yield from (vocab.strings[key] for key in keys if key in vocab.strings)
        return
    with open_bytes(path) as stream:
        if stream.read(4) == _FASTTEXT_MAGIC:
            yield from _fasttext_model(path).get_words(on_unicode_error="replace")
        else:
            yield from (word for _, word, _ in _rows(stream, path)[1])


def _rows(stream: BinaryIO, path: Path) -> tuple[bool, Iterator[tuple[int, str, bytes]]]:
    stream.seek(0)
    is_binary = ".bin" in (suffix.lower() for suffix in path.suffixes[-2:])
    return is_binary, (_word2vec_rows if is_binary else _text_rows)(stream, path)


def _parse(values: bytes, path: Path, line: int) -> np.ndarray:
    try:
        return np.array(values.split(), np.float32)
    except ValueError:
        raise InputError(
            f"{path}, line {line}: a word must be followed by numbers, with a point for decimals."
        ) from None


def _header(line: bytes) -> tuple[int, int] | None:
    fields = line.split()
    is_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    return (int(fields[0]), int(fields[1])) if is_header else None


def _check_size(size: int, path: Path) -> None:
    if not 1 <= size <= MAX_VECTOR_SIZE:
        raise InputError(
            f"{path}, line 1: vectors must have 1 to {MAX_VECTOR_SIZE:,} values, but these have "
            f"{size:,}. Give a fastText or word2vec file."
        )


def _cut_short(path: Path, rows: int, count: int) -> InputError:
    return InputError(
        f"{path} holds {rows:,} vectors, but its first line promises {count:,}. Download it "
        "again, or correct that line if you shortened the file yourself."
    )


def _text_rows(stream: BinaryIO, path: Path) -> Iterator[tuple[int, str, bytes]]:
    """Yields the line, word and values of a ``.vec``, word2vec or GloVe text file."""
    count, size, rows = None, None, 0
    for number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES), b""), 1):
        line = line.removeprefix(codecs.BOM_UTF8).rstrip().replace(b"\t", b" ")
        if not line:
            continue
        if size is None:
            decode(line, path)  # the first line tells UTF-16 and gzip from UTF-8
            if b"\r" in line:
                raise InputError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
            count, size = _header(line) or (None, len(line.split()) - 1)
            _check_size(size, path)
            if count is not None:
                continue
        word, _, values = line.partition(b" ")
        if values.count(b" ") != size - 1:
            fields = line.split()
            # A few published words hold spaces, but none ends in a number.
            if len(fields) <= size or (len(fields) > size + 1 and _is_decimal(fields[-size - 1])):
                raise InputError(
                    f"{path}, line {number}: {len(fields) - 1} values stand where {size} are "
                    "expected. The file is cut short or holds no word vectors."
                )
            word, values = b" ".join(fields[:-size]), b" ".join(fields[-size:])
        rows += 1
        yield number, _word(word), values
    if count is not None and rows < count:
        raise _cut_short(path, rows, count)


def _word(spelling: bytes) -> str:
    return unicodedata.normalize("NFC", spelling.decode(errors="replace"))


def _is_decimal(field: bytes) -> bool:
    return b"." in field and field.lstrip(b"-").replace(b".", b"", 1).isdigit()


def _word2vec_rows(stream: BinaryIO, path: Path) -> Iterator[tuple[int, str, bytes]]:
    header = _header(first := stream.readline(_MAX_LINE_BYTES))
    if first.startswith(GZIP_MARK):
        decode(first, path)
    if header is None:
        raise InputError(f"{path} is neither fastText's nor word2vec's .bin. Check the file.")
    count, size = header
    _check_size(size, path)
    buffer, start = b"", 0
    for number in range(count):
        space = buffer.find(b" ", start)
        if space < 0 or len(buffer) < space + 1 + 4 * size:
            buffer, start = buffer[start:] + stream.read(_MAX_LINE_BYTES), 0
            space = buffer.find(b" ")
            if space < 0 or len(buffer) < space + 1 + 4 * size:
                raise _cut_short(path, number, count)
        word = _word(buffer[start:space].lstrip(b"\n"))
        start = space + 1 + 4 * size
        yield number, word, buffer[space + 1 : start]


def _fasttext_model(path: Path) -> "_FastText":
    import fasttext

    if path.suffix.lower() == ".gz":
        raise InputError(f"fastText cannot read {path} while it is packed. Run gunzip on it.")
    _check_fasttext_length(path)
    try:
        return fasttext.load_model(str(path))
    except (ValueError, MemoryError) as error:
        raise InputError(f"fastText cannot load {path} ({error}). Try the .vec file.") from None


def _check_fasttext_length(path: Path) -> None:
    """Refuses a cut file, in which fastText would read past the end or never return."""
    head = np.fromfile(path, "<i4", 19).tolist()
    if len(head) == 19:
        size, buckets, words = head[2], head[10], head[17]
        if path.suffix.lower() == ".ftz" or path.stat().st_size >= 4 * size * (words + buckets):
            return
    raise InputError(f"{path} is cut short. Download it again.")


@lru_cache(maxsize=1)
def _spacy_vocab(name: str) -> "Vocab":
    place = fetched_vectors(name) or name
    try:
        vocab = load_pipeline(place, enable=[]).vocab
    except (OSError, ValueError):
        raise InputError(
            f"{name} is neither a file of vectors nor an installed spaCy pipeline. Check the "
            "path, or name en_core_web_lg, which is fetched on first use."
        ) from None
    table = vocab.vectors
    if table.mode == "default" and table.n_keys > 5 * table.shape[0]:
        raise InputError(
            f"{name} has a pruned table, in which unrelated words share one vector. "
            "Use the pipeline that ends in _lg."
        )
    return vocab


def _from_spacy(name: str, words: Collection[str]) -> dict[str, np.ndarray]:
    vocab, vectors = _spacy_vocab(name), {}
    for word in words:
        spellings = (word, word.lower(), word.capitalize())
        if known := next(filter(vocab.has_vector, spellings), None):
            vectors[word] = np.asarray(vocab.get_vector(known))
    return vectors
