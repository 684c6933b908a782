"""Word vectors from each kind of source, and the CCA."""

import gzip

import numpy as np
import pytest
from sklearn.cross_decomposition import CCA

from fairseq_mmt.databin.steps.cca import fit_cca
from fairseq_mmt.databin.steps.vector_sources import look_up
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.vectors import Vectors
from tests.helpers.commands import mmt, mmt_refuses, refused, train_words
from tests.helpers.files import write

KNOWN = {"Hat": [3, 4], "sun": [1, 0], "beanie": [0, 2]}
TEXT = "".join(f"{word} {x} {y}\n" for word, (x, y) in KNOWN.items()).encode()
BINARY = b"".join(f"{w} ".encode() + np.float32(v).tobytes() + b"\n" for w, v in KNOWN.items())


def vector_of(databin, word):
    opened = DataBin.open(databin)
    return Vectors(opened, "a test").table[opened.spellings.index(word)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fasttext.vec", b"3 2\n" + TEXT),
        ("windows.vec.gz", gzip.compress(b"\xef\xbb\xbf3 2\r\n" + TEXT.replace(b"\n", b" \r\n"))),
        ("glove.txt", TEXT),
        ("word2vec.bin", b"3 2\n" + BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format_gives_unit_vectors(small_databin, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    mmt("vectors", small_databin, tmp_path / name)
    assert vector_of(small_databin, "hat") == pytest.approx([0.6, 0.8], abs=1e-3)
    assert not vector_of(small_databin, "tree").any()
    vectors = Vectors(DataBin.open(small_databin), "a test")
    mean = (np.array([1.6, 0.8]) / np.hypot(1.6, 0.8) + [0, 1]) / 2
    assert vectors.of_labels(["sun hat/beanie"])[0] == pytest.approx(mean, abs=1e-3)


def test_a_spacy_pipeline_gives_vectors(small_databin, tmp_path):
    import spacy

    pipeline = spacy.blank("en")
    pipeline.vocab.set_vector("hat", np.float32([3, 4]))
    pipeline.to_disk(tmp_path / "pipeline")
    mmt("vectors", small_databin, tmp_path / "pipeline")
    assert vector_of(small_databin, "hat") == pytest.approx([0.6, 0.8], abs=1e-3)


def test_a_fasttext_vector_is_the_mean_of_its_rows_bit_for_bit(databin):
    """A data-bin knows its vectors by a checksum, so another build of fastText must agree."""
    import fasttext

    path = str(databin.parent / "vectors.bin")
    model = fasttext.load_model(path)
    for word, vector in look_up(path, ["hat", "unseen"]).items():
        rows = [model.get_input_vector(row) for row in model.get_subwords(word)[1]]
        assert (vector == sum(rows) * np.float32(1 / len(rows))).all()


def test_files_cut_short_are_refused(small_databin, databin, tmp_path):
    assert "promises 9" in mmt_refuses(
        "vectors", small_databin, write(tmp_path / "a.vec", "9 1", "a 1")
    )
    (tmp_path / "cut.bin").write_bytes((databin.parent / "vectors.bin").read_bytes()[:9000])
    assert "cut short" in mmt_refuses("vectors", small_databin, tmp_path / "cut.bin")


def test_cca_agrees_with_scikit_learn():
    chance = np.random.default_rng(1)
    words = chance.normal(size=(300, 3))
    visual = 2 + words * [2, 1, 0.4] @ chance.normal(size=(3, 6)) + chance.normal(size=(300, 6))
    blocks = [(visual[:100], words[:100]), (visual[100:], words[100:])]
    (mean, matrix), correlations = fit_cca(blocks, shrinkage=0)
    theirs, their_words = CCA(3, tol=1e-12, max_iter=5000).fit_transform(visual, words)
    for ours, other, word, correlation in zip(
        ((visual - mean) @ matrix).T, theirs.T, their_words.T, correlations, strict=True
    ):
        assert abs(np.corrcoef(ours, other)[0, 1]) == pytest.approx(1, abs=1e-5)
        assert correlation == pytest.approx(np.corrcoef(other, word)[0, 1], abs=1e-5)


def test_a_cca_of_other_features_is_refused(own_databin, tmp_path):
    mmt(
        "extract", own_databin, "--backbone", "builtin", "--region-mode", "roi", "--splits", "valid"
    )
    message = refused(*train_words(own_databin, tmp_path, "mmt_gru_explicit_cca"))
    assert "fitted on other features" in message
