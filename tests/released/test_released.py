"""What earlier releases stored still opens, and gives what it gave then."""

import math
import shutil
from argparse import Namespace
from pathlib import Path

import pytest

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.tasks.loading import load_ensemble
from tests.helpers.commands import PLUGIN, Result, generate, hypotheses, mmt, run
from tests.helpers.files import lines_of, records_of, write
from tests.released.make_methods import METHODS, RUNS, TINY, VARIANTS

RELEASES = sorted(Path(__file__).parent.glob("v[0-9]"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def assert_same_as_generate(translations, generated):
    assert [" ".join(each["tokens"]) for each in translations] == [text for _, text in generated]
    scores = [score for score, _ in generated]
    assert [each["score"] for each in translations] == pytest.approx(scores, abs=1e-3)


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
    flags += "--log-format json --distributed-world-size 1 --num-workers 0"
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


@pytest.mark.quick
@pytest.mark.parametrize("name", [*(b + suffix for b in TINY for suffix in METHODS), *VARIANTS])
def test_every_method_translates_and_scores_as_it_did(release, name):
    folder = release / "methods"
    (model,), task, _ = load_ensemble([folder / f"{name}.pt"], folder / "data-bin", None)
    task.load_dataset("valid")
    batch = task.dataset("valid").collater([task.dataset("valid")[at] for at in range(3)])
    found = []
    for search in (Namespace(beam=3, max_len_b=12), Namespace(score_reference=True)):
        outputs = task.inference_step(task.build_generator([model], search), [model], batch)
        for best in (outputs[at][0] for at in batch["id"].argsort()):
            found.append((best["score"].item() / math.log(2), task.tgt_dict.string(best["tokens"])))
    _, scores, texts = zip(*(x.split("\t") for x in lines_of(folder / f"{name}.txt")), strict=True)
    assert [text for _, text in found] == list(texts)
    assert [score for score, _ in found] == pytest.approx([*map(float, scores)], abs=1e-4)


def test_an_export_with_subwords_and_regions_translates_as_it_did(release):
    words = (
        "translate",
        release / "methods/exported",
        "--input",
        release / "valid.jsonl",
        "--json",
    )
    stored = records_of((release / "methods/exported.jsonl").read_text("utf-8"))
    for now, then in zip(records_of(mmt(*words).out), stored, strict=True):
        assert now["score"] == pytest.approx(then["score"], abs=1e-4)
        assert all(now[key] == then[key] for key in ("translation", "tokens", "words", "regions"))


@pytest.mark.parametrize("system", RUNS)
def test_a_finished_run_is_neither_trained_nor_decoded_again(driver, release, system, tmp_path):
    folder = shutil.copytree(release / "methods/runs" / system, tmp_path / "run")
    flags = ("--recipe", "demo", "--splits", "valid", "--out", folder)
    flags += (f"--train-flags={TINY['mmt_gru']} --max-epoch 2",)
    result = driver("run", release / "methods/data-bin", "--system", system, *flags)
    assert result.out == f"{folder} is trained already\n"
    assert driver("run", release / "methods/data-bin", "--system", system, *flags) == result


def test_adding_to_the_data_bin_keeps_all_that_it_held(release, tmp_path):
    data = shutil.copytree(release / "methods/data-bin", tmp_path / "data-bin")
    before = DataBin.open(data).manifest
    mmt("cca", data)
    after = DataBin.open(data).manifest
    assert after.model_dump(exclude={"format_version", "files"}) == before.model_dump(
        exclude={"format_version", "files"}
    )
    assert set(after.files) == set(before.files)


def stored(release, name, tmp_path):
    if not (release / name).exists():
        pytest.skip(f"{release.name} has no {name}")
    return shutil.copytree(release, tmp_path / "release", ignore=lambda *_: ["methods"]) / name


def test_a_grid_s_results_and_findings_still_make_its_tables(
    driver, release, tmp_path, monkeypatch
):
    monkeypatch.chdir(stored(release, "grid", tmp_path))
    before = Path("out/results.md").read_text("utf-8")
    result = driver("experiment", "grid.yaml", "--tables")
    assert "report.html" in result.out and not result.err
    assert Path("out/results.md").read_text("utf-8") == before


def test_a_corrected_table_with_its_journal_is_taken_up(driver, release, tmp_path, monkeypatch):
    monkeypatch.chdir(stored(release, "table", tmp_path))
    header, first, second = lines_of(Path("out.csv"))
    then = second.split(",")[2]
    write(Path("out.csv"), header, first.replace(first.split(",")[2], "eine Robbe"), second)
    driver("translate", "../exported", "--input", "in.csv", "--output", "out.csv")
    assert [line.split(",")[2] for line in lines_of(Path("out.csv"))[1:]] == ["eine Robbe", then]
