"""Adds pretrained vectors to a data-bin, or trains small ones on its text."""

import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairseq_mmt.common.errors import InputError, first_few, warn
from fairseq_mmt.common.files import fingerprint, write_lines
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.sentence import label_parts
from fairseq_mmt.databin.steps.settings import located, vectors_origin
from fairseq_mmt.databin.steps.vector_sources import look_up
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.vectors import (
    unit_length,
    vectors_entry,
    words_of_label,
    write_vectors,
)
from fairseq_mmt.text.moses import unescape

if TYPE_CHECKING:
    from fasttext.FastText import _FastText


def add_vectors(databin: DataBin, source: str) -> str:
    """Stores the vectors from ``source``, and returns a line that says how many it has."""
    labels = [label for name in databin.manifest.links for label in LinkSet(databin, name).labels]
    in_labels = {word for label in labels for word in words_of_label(label)}
    words = databin.spellings + sorted(in_labels - set(databin.spellings))
    dictionary = _dictionary_words(databin)
    vectors = look_up(source, {unescape(word) for word in (*words, *dictionary)})
    if not any(vector.any() for vector in vectors.values()):
        raise InputError(
            f"{source} has a vector for no word of {databin.path}. Check its language."
        )
    if broken := sorted(word for word, vector in vectors.items() if not np.isfinite(vector).all()):
        raise InputError(f"{source} has vectors that are not finite: {first_few(broken)}.")
    table = _table(vectors, words)
    write_vectors(
        databin,
        words,
        table,
        located(source),
        _identity(vectors, dictionary),
        vectors_origin(source),
    )
    if unknown := sorted(word for word in in_labels if unescape(word) not in vectors):
        warn(f"{source} lacks {len(unknown):,} words of the labels: {first_few(unknown)}")
    known = sum(unescape(word) in vectors for word in words)
    return (
        f"{known:,} of {len(words):,} words have a vector of {table.shape[1]} values; "
        "others get zeros"
    )


def _dictionary_words(databin: DataBin) -> list[str]:
    entries = databin.checked(f"dict.{databin.source_lang}.txt").read_bytes().decode().split("\n")
    return [entry.partition(" ")[0].removeprefix("▁") for entry in entries[:-1]]


def _table(vectors: Mapping[str, np.ndarray], words: Sequence[str]) -> np.ndarray:
    zero = np.zeros_like(next(iter(vectors.values())))
    return unit_length(np.stack([vectors.get(unescape(word), zero) for word in words]))


def _identity(vectors: Mapping[str, np.ndarray], dictionary: Sequence[str]) -> str:
    """A fingerprint of the dictionary's vectors alone, so that a new test set changes none."""
    return fingerprint(_table(vectors, dictionary).astype(np.float16).tobytes())


def check_same_vectors(databin: DataBin, source: str) -> None:
    dictionary = _dictionary_words(databin)
    vectors = look_up(source, set(map(unescape, dictionary)))
    if not vectors or _identity(vectors, dictionary) != vectors_entry(databin, "").fingerprint:
        raise InputError(
            f"{source} is not what the vectors of {databin.path} came from. Check --vectors."
        )


def vectors_location(databin: DataBin, named: str | None, needed_by: str) -> str:
    """The ``named`` file or pipeline, or else the one that the data-bin's vectors came from."""
    return located(named) if named else vectors_entry(databin, needed_by).location


def vector_lookup(source: str, words: Collection[str]) -> Callable[[str], np.ndarray]:
    """Unit vectors for these words, rounded as a data-bin rounds them. Others get zeros."""
    known = look_up(source, words)
    if not known:
        raise InputError(f"{source} has a vector for none of the words. Check its language.")
    zero = np.zeros_like(next(iter(known.values())))
    return lambda word: unit_length(known.get(word, zero)).astype(np.float16).astype(np.float32)


def train_fasttext(databin: DataBin, output: Path, size: int, epochs: int) -> None:
    """Trains on the training sentences, and on each again with its heads named by their labels."""
    import fasttext

    lines: list[str] = []
    for sentence in LinkSet(databin, HUMAN).split("train"):
        labelled = list(sentence.words)
        for region in sentence.regions:
            for head, label in region.labels_by_head().items():
                labelled[head] = " ".join(label_parts(label)) or labelled[head]
        lines += dict.fromkeys(unescape(" ".join(words)) for words in (sentence.words, labelled))
    with tempfile.TemporaryDirectory() as folder, replacing(output) as temporary:
        text = Path(folder, "text")
        write_lines(text, lines)
        # With few threads fastText leaves part of its matrix uninitialised, and can give NaN.
        model = fasttext.train_unsupervised(
            str(text), dim=size, epoch=epochs, minCount=1, bucket=50_000, thread=12, verbose=0
        )
        _spread(model)
        model.save_model(str(temporary))
        # fastText says nothing of a write that failed. Its file ends with this matrix.
        ending = model.get_output_matrix().tobytes()
        with temporary.open("rb") as stream:
            stream.seek(max(0, temporary.stat().st_size - len(ending)))
            if stream.read() != ending:
                raise InputError(f"cannot write {output} to its end. Make room on the disk.")


def _spread(model: "_FastText") -> None:
    """Whitens the vectors. On a small text, words with like neighbours end up all but equal."""
    words = np.stack([model.get_word_vector(word) for word in model.words]).astype(np.float64)
    mean = words.mean(axis=0)
    _, scales, axes = np.linalg.svd(words - mean, full_matrices=False)
    whiten = (axes.T / scales.clip(min=1e-4 * scales[0] + 1e-12)) @ axes
    # A word's vector is a mean of these rows, so it moves as they do.
    rows = (model.get_input_matrix() - mean) @ whiten
    model.set_matrices(rows.astype(np.float32), model.get_output_matrix())
