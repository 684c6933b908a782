"""The part of a data-bin that stock fairseq reads: dictionaries and indexed token files."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset, best_fitting_int_dtype

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.databin.stored.databin import DataBin


def dictionary_for(
    lang: str, path: Path | None, training_text: Sequence[Sequence[str]], min_count: int
) -> Dictionary:
    """Reads the dictionary at ``path``, or else builds one from the text."""
    if path:
        return _read_dictionary(path)
    if not training_text:
        raise InputError(
            f"there is no {lang} training text to build a dictionary from. Check the "
            "language code, or give --srcdict and --tgtdict."
        )
    dictionary = Dictionary()
    for word, count in Counter(chain.from_iterable(training_text)).items():
        dictionary.add_symbol(word, count)
    dictionary.finalize(threshold=min_count)
    return dictionary


def dictionary_of(symbols: Iterable[str]) -> Dictionary:
    dictionary = Dictionary()
    for symbol in symbols:
        dictionary.add_symbol(symbol)
    return dictionary


def stored_dictionary(databin: DataBin, lang: str) -> Dictionary:
    return Dictionary.load(str(databin.checked(f"dict.{lang}.txt")))


def write_dictionary(databin: DataBin, lang: str, dictionary: Dictionary) -> None:
    stream = io.StringIO()
    dictionary.save(stream)
    databin.write_text(f"dict.{lang}.txt", stream.getvalue())


def _read_dictionary(path: Path) -> Dictionary:
    dictionary = Dictionary()
    for number, line in enumerate(read_lines(path), 1):
        try:
            dictionary.add_from_file(io.StringIO(" ".join(line.split()) + "\n"))
        except (ValueError, RuntimeError):
            raise InputError(
                f"{path}, line {number}: a fairseq dictionary has a word and its count on each "
                f"line, and each word once, but this line is {line[:60]!r}."
            ) from None
    return dictionary


def write_tokens(
    databin: DataBin, split: str, lang: str, sentences: Sequence[Sequence[str]], words: Dictionary
) -> int:
    """Writes what ``fairseq-preprocess`` would. Returns the number of unknown words."""
    index, unknown, end = words.indices.get, words.unk(), words.eos()
    ids: list[int] = []
    for sentence in sentences:
        ids += [index(word, unknown) for word in sentence]
        ids.append(end)
    dtype = best_fitting_int_dtype(len(words))
    stem = databin.tokens_stem(split, lang)
    np.array(ids, dtype).tofile(databin.path / f"{stem}.bin")
    with MMapIndexedDataset.Index.writer(str(databin.path / f"{stem}.idx"), dtype) as writer:
        writer.write([len(sentence) + 1 for sentence in sentences])
    databin.record(f"{stem}.bin")
    databin.record(f"{stem}.idx")
    return ids.count(unknown)
