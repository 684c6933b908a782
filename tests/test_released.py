"""What earlier releases stored still opens, and gives what it gave then."""

import shutil
from pathlib import Path

import pytest
from commands import PLUGIN, Result, generate, hypotheses, mmt, run
from files import records_of
from test_translate import assert_same_as_generate

RELEASES = sorted(Path(__file__).with_name("released").glob("v*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(path):
    return hypotheses(Result(0, path.read_text("utf-8"), ""))


@pytest.mark.parametrize("arch", ["mmt_gru_explicit_cca", "mmt_transformer_coattention"])
def test_a_checkpoint_translates_as_it_did(release, arch):
    log = generate(
        release / "data-bin", release / f"{arch}.pt", "--gen-subset", "valid", "--beam", 6
    )
    found = [{"tokens": [text], "score": score} for score, text in hypotheses(log)]
    assert_same_as_generate(found, recorded(release / f"{arch}.txt"))


def test_a_checkpoint_resumes(release, tmp_path):
    shutil.copy(release / "mmt_gru_explicit_cca.pt", tmp_path / "checkpoint_last.pt")
    flags = "--arch mmt_gru_explicit_cca --encoder-hidden-size 8 --decoder-hidden-size 8 "
    flags += "--decoder-embed-dim 8 --encoder-embed-dim 8 --encoder-layers 1 --max-epoch 11 "
    flags += "--criterion grounded_cross_entropy --optimizer torch_adam --batch-size 8 "
    flags += "--log-format json --distributed-world-size 1"
    result = run(
        "fairseq-train", release / "data-bin", *PLUGIN, *flags.split(), "--save-dir", tmp_path
    )
    assert [log["epoch"] for log in result.logged("train")] == [11]


def test_the_data_bin_holds_its_links(release):
    assert (
        mmt("inspect", release / "data-bin", "--json").out == (release / "valid.jsonl").read_text()
    )


def test_the_exported_model_translates_as_it_did(release):
    found = mmt("translate", release / "exported", "--input", release / "valid.jsonl", "--json")
    assert_same_as_generate(records_of(found.out), recorded(release / "mmt_gru_explicit_cca.txt"))


def test_the_answers_are_analysed(release):
    found = mmt("study", "analyse", release / "key.json", release / "answers.json", "--json").json()
    assert found["systems"]["valid.de"]["mean"] == 40
