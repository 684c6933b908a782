"""Canonical correlation analysis between linked head words and their regions (section 5.2)."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.covariance import shrunk_covariance

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import CcaSettings
from fairseq_mmt.databin.stored.cca import CcaKind, Projection, write_cca
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import NO_ROW, FeatureKind, read_features
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.databin.stored.vectors import Vectors, unit_length

_BLOCK = 4096
_NEGLIGIBLE = 1e-6


def fit_cca(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]], shrinkage: float
) -> tuple[Projection, np.ndarray]:
    """The visual side's projection and the correlations, from blocks of (visual, word) rows.

    In closed form: whiten each side, and take the singular vectors of their covariance.
    With few distinct words, any further direction is canonical, with a correlation of 0. We take
    those in which the regions still vary most, and then zeros, up to the word vectors' size.
    """
    count, size = 0, 0
    total, products = np.zeros(1), np.zeros(1)
    for visual, words in blocks:
        pairs = np.hstack([visual, words]).astype(np.float64)
        count, size = count + len(pairs), visual.shape[1]
        total, products = total + pairs.sum(axis=0), products + pairs.T @ pairs
    if count < 2:
        raise InputError(
            "CCA needs training words that have both a vector and a linked region with features "
            f"or a label, and there are {count}. Check the summaries of prepare and vectors."
        )
    mean = total / count
    covariance = products / count - np.outer(mean, mean)
    whiten_visual = _inverse_root(shrunk_covariance(covariance[:size, :size], shrinkage))
    whiten_words = _inverse_root(shrunk_covariance(covariance[size:, size:], shrinkage))
    whitened = whiten_visual @ covariance[:size, size:] @ whiten_words
    directions, correlations, _ = np.linalg.svd(whitened, full_matrices=False)
    directions = directions[:, correlations > _NEGLIGIBLE]
    if directions.shape[1] < len(correlations):
        rest = whiten_visual - whiten_visual @ directions @ directions.T
        variances, axes = np.linalg.eigh(rest.T @ covariance[:size, :size] @ rest)
        further = axes[:, variances > _NEGLIGIBLE][:, ::-1]
        directions = np.hstack([directions, further])[:, : len(correlations)]
    # The sign of a singular vector is arbitrary. Fixing it makes machines agree.
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    matrix = np.zeros((size, len(whiten_words)))
    matrix[:, : len(largest)] = whiten_visual @ (directions * np.sign(largest))
    return Projection(mean[:size], matrix), correlations


def _inverse_root(covariance: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    real = variances > max(variances[-1] * 1e-10, 1e-14)
    return (axes[:, real] / np.sqrt(variances[real])) @ axes[:, real].T


def add_cca(databin: DataBin, settings: CcaSettings) -> str:
    kind = settings.kind
    projection, correlations = fit_cca(_training_pairs(databin, kind), settings.shrinkage)
    write_cca(databin, kind, projection, settings.origin(databin))
    directions = (correlations > _NEGLIGIBLE).sum()
    return f"fitted on train: words and {kind.visual} vectors correlate in {directions} directions"


def _training_pairs(databin: DataBin, kind: CcaKind) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One pair for each box of each linked head."""
    vectors = Vectors(databin, "CCA")
    train = LinkSet(databin, kind.link_set).split("train")
    sentences = np.repeat(np.arange(len(train.text)), np.diff(train.link_offsets))
    heads, sentences = train.links[train.links["head"]], sentences[train.links["head"]]
    words = train.text.words[train.text.word_offsets[sentences] + heads["token"]]
    if kind.visual == "pool5":
        features = read_features(databin, FeatureKind("regions", kind.link_set), "train", "CCA")
        table = features.values[:, 0]
        rows = features.rows[train.region_offsets[sentences] + heads["region"]]
    else:
        table, rows = vectors.of_labels(train.link_set.labels), heads["label"]
    has_vector = np.asarray(vectors.table.any(axis=1))
    usable = np.flatnonzero((rows != NO_ROW) & has_vector[words])
    for start in range(0, len(usable), _BLOCK):
        block = usable[start : start + _BLOCK]
        visual = table[rows[block]].astype(np.float32)
        yield unit_length(visual), vectors.table[words[block]]
