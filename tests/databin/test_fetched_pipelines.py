"""On a fresh install, the steps of a data-bin fetch the spaCy pipelines that they need."""

import shlex
import shutil
import sys

import numpy as np
import pytest

from fairseq_mmt.databin.steps.linking.mentions import Tagger
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.vectors import Vectors
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import write
from tests.helpers.spacy_wheels import release_pipeline

NAME = "eng_core_web_lg"  # like a published name, but never installed


@pytest.fixture
def env(tmp_path):
    """Names a mirror of spaCy's releases, and an empty cache."""
    import spacy

    pipeline = spacy.blank("en")
    pipeline.vocab.set_vector("hat", np.float32([3, 4]))
    pipeline.add_pipe("attribute_ruler").add([[{"LOWER": "hat"}]], {"POS": "NOUN"})
    for name in (NAME, "my_vectors"):
        release_pipeline(pipeline, name, tmp_path / "mirror")
    return {"MMT_SPACY_URL": (tmp_path / "mirror").as_uri(), "XDG_CACHE_HOME": str(tmp_path)}


def test_a_grid_downloads_its_vectors_for_a_node_with_no_network(env, small_databin, tmp_path):
    grid = write(
        tmp_path / "grid.yaml",
        f"out: {tmp_path}",
        f"data: {{ours: {{prepare: {{multi30k: {tmp_path}}}, vectors: {NAME}}}}}",
        "runs: [{data: ours, systems: [explicit_proj], langs: [de]}]",
    )
    mmt("experiment", grid, "--download", env=env)
    shutil.rmtree(tmp_path / "mirror")
    mmt("vectors", small_databin, NAME, env=env)
    opened = DataBin.open(small_databin)
    vector = Vectors(opened, "a test").table[opened.spellings.index("hat")]
    assert vector == pytest.approx([0.6, 0.8], abs=1e-3)


def test_the_linker_fetches_its_tagger(env, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    (mentions,) = Tagger(NAME, "en", phrases=False).mentions([["a", "hat"]])
    assert [mention.head for mention in mentions] == [1]


def test_what_may_be_a_mistyped_path_is_not_fetched(env, small_databin):
    error = mmt_refuses("vectors", small_databin, "my_vectors", env=env)
    assert "neither a file of vectors" in error


def test_without_a_network_the_advice_names_this_environment(env, small_databin):
    error = mmt_refuses("vectors", small_databin, "xx_core_news_lg", env=env)
    assert "spaCy has no pipeline xx_core_news_lg" in error
    error = mmt_refuses("vectors", small_databin, "xx_core_web_lg", env=env)
    assert f"{shlex.quote(sys.executable)} -m spacy download xx_core_web_lg" in error
