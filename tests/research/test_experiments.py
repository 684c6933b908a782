"""run and experiment, which start fairseq's commands as a user would."""

import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairseq_mmt import InputError
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.experiments import run as run_module
from fairseq_mmt.research.experiments.commands import run_command
from fairseq_mmt.research.experiments.grid import read_grid
from fairseq_mmt.research.experiments.results import COLUMNS, add_result, read_results
from fairseq_mmt.research.experiments.run_record import claimed
from fairseq_mmt.research.experiments.systems import find_system
from tests.helpers.commands import PACKAGE, SMALL, mmt, mmt_refuses
from tests.helpers.files import lines_of, write


def config(corpus, folder, **changes):
    prepare = {f"{split}pref": str(corpus / split) for split in ("train", "valid", "test")}
    data = {
        "prepare": prepare | {"images": str(corpus / "images")},
        "extract": {"backbone": "builtin"},
    }
    runs = {"data": "demo", "langs": ["de"], "recipe": "demo", "systems": ["sup_coattention"]}
    grid = {"out": str(folder), "shuffles": 1, "lta": {"de": str(corpus / "test.lta")}}
    grid |= {"data": {"demo": data}, "runs": [runs | {"langs": ["fr"]}, runs]}
    return write(folder / "grid.yaml", json.dumps(grid | changes))


def test_a_grid_goes_past_a_failure_and_skips_what_is_finished(driver, small_corpus, tmp_path):
    path = config(small_corpus, tmp_path)
    assert (
        driver("experiment", path, "--list").out.splitlines()[1]
        == "1\tdemo-de/sup_coattention-demo-seed1"
    )
    result = driver("experiment", path, status=1)
    assert "1 of 2 runs failed: demo-fr/" in result.err, result.err
    assert "$ fairseq-train " in result.out and "$ fairseq-generate " in result.out
    (row,) = csv.DictReader(lines_of(tmp_path / "results.csv"))
    output = tmp_path / "demo-de/sup_coattention-demo-seed1/test.de"
    (scores,) = mmt(
        "score", "--lang", "de", "--ref", small_corpus / "test.de", output, "--json"
    ).json()
    assert row["chrf"] == f"{scores['chrf']:.2f}"
    assert all(row[name] for name in ("lta", "grounding", "verdict", "minutes", "commit"))
    assert 0 < float(row["grounding_chance"]) < 100 and not row["test_2018_bleu"]
    assert row["precision"] == "fp32"
    assert (tmp_path / "demo-de/report.html").exists()
    assert r"sup\_coattention" in (tmp_path / "results.tex").read_text()
    assert "$ " not in driver("experiment", path, "--index", 1).out
    assert list(csv.DictReader(lines_of(tmp_path / "results.csv"))) == [row]
    assert "from 0 to 1" in driver("experiment", path, "--index", 2, status=1).err
    assert "builtin is ready" in driver("experiment", path, "--download").out

    # Like Multi30K's test 2018, this split has neither links nor photographs.
    for lang in ("en", "de"):
        shutil.copy(small_corpus / f"valid.{lang}", tmp_path / f"later.{lang}")
    mmt(
        "add-split", tmp_path / "demo-de/data-bin", "test_2018_flickr", "--pref", tmp_path / "later"
    )
    assert driver("experiment", path, "--index", 1).commands() == ["extract", "fairseq-generate"]
    (later,) = csv.DictReader(lines_of(tmp_path / "results.csv"))
    output = output.with_name("test_2018_flickr.de")
    (scores,) = mmt(
        "score", "--lang", "de", "--ref", tmp_path / "later.de", output, "--json"
    ).json()
    assert (later["test_2018_chrf"], later["test_2018_unseen"]) == (f"{scores['chrf']:.2f}", "9")
    assert later["chrf"] == row["chrf"]


def test_only_the_steps_whose_origin_changed_run_again(driver, small_corpus, tmp_path):
    corpus = shutil.copytree(small_corpus, tmp_path / "corpus")
    runs = {"data": "demo", "langs": "de", "systems": ["explicit_cca", "selective_attention"]}
    runs["train_flags"] = {"attend-to": "patches"}
    path = config(corpus, tmp_path, runs=[runs])
    grid, vectors = json.loads(path.read_text()), write(tmp_path / "v.vec", "hat 1 0", "cup 0 1")
    grid["data"]["demo"] |= {
        "vectors": str(vectors),
        "extract": {"backbone": "builtin", "crop_size": 32},
    }

    def prepared():
        return driver("experiment", write(path, grid), "--prepare")

    assert prepared().commands() == ["prepare", "vectors", "extract", "cca"]
    manifest = DataBin.open(tmp_path / "demo-de/data-bin").manifest
    assert set(manifest.features) == {"regions.human", "patches"}
    assert manifest.features["regions.human"].origin.settings["--crop-size"] == 32
    assert prepared().commands() == []

    write(corpus / "train.de", *lines_of(corpus / "train.de"), "")  # other bytes, the same text
    assert prepared().commands() == ["prepare"]
    grid["data"]["demo"]["extract"]["region-mode"] = "roi"
    grid["runs"][0]["systems"] = "explicit_cca"
    result = prepared()
    assert result.commands() == ["extract", "cca"]
    assert "--region-mode changed from crop to roi" in result.out
    write(corpus / "train.de", "ein anderer satz", *lines_of(corpus / "train.de")[1:])
    assert prepared().commands() == ["prepare", "vectors", "extract", "cca"]


@pytest.mark.parametrize(
    ("system", "flags", "needs"),
    [
        ("text_only", "", ()),
        ("selective_attention", "--lr 1 --attend-to patches", ("patches",)),
        ("explicit_cca", "", ("vectors", "regions", "cca.pool5")),
        ("explicit_cca", "--cca-visual=category", ("vectors", "cca.category")),
    ],
)
def test_a_system_needs_what_its_method_declares(system, flags, needs):
    assert find_system(system).needs("mmt_gru", flags.split()) == needs


@pytest.mark.parametrize(
    ("recipe", "logged", "averaged"),
    [
        ("paper", "best_bleu", "checkpoint_best.pt"),
        ("fast", "'label_smoothing': 0.1", "checkpoint_last.pt"),
        ("tiny", "'normalize_before': True", "checkpoint1.pt, checkpoint2.pt"),
    ],
)
def test_each_recipe_trains_and_translates(
    driver, small_databin, tmp_path, recipe, logged, averaged
):
    small = SMALL["mmt_transformer" if recipe == "tiny" else "mmt_gru"]
    words = (
        "run",
        small_databin,
        "--system",
        "Text-only",
        "--recipe",
        recipe,
        "--out",
        tmp_path / "run",
    )
    result = driver(*words, f"--train-flags=--max-epoch 2 {small}")
    assert result.commands() == ["fairseq-train", "average", "fairseq-generate"]
    assert logged in result.out and f"the mean of {averaged} to" in result.out
    assert len(lines_of(tmp_path / "run/test.de")) == 7


def test_a_split_may_be_added_while_a_run_trains(
    driver, small_databin, small_corpus, tmp_path, monkeypatch
):
    start = run_module.run_command

    def start_and_add(words, *others):
        start(words, *others)
        if words[0] == "fairseq-train":
            mmt("add-split", small_databin, "later", "--pref", small_corpus / "valid")

    monkeypatch.setattr(run_module, "run_command", start_and_add)
    words = ("run", small_databin, "--system", "text_only", "--recipe", "demo")
    driver(*words, "--train-flags=--max-epoch 1", "--out", tmp_path / "run")
    assert len(lines_of(tmp_path / "run/test.de")) == 7


def test_a_failed_command_is_named_with_its_reason_and_its_log(tmp_path):
    with pytest.raises(InputError, match=r"fairseq-mmt failed: nowhere has no mmt.* is in .*log"):
        run_command(["fairseq-mmt", "inspect", "nowhere"], tmp_path / "log")
    assert lines_of(tmp_path / "log")[0].startswith("error: nowhere")


def test_work_is_kept_only_for_the_same_settings(tmp_path, capsys):
    folder = tmp_path / "run"
    for rate, is_kept in (("1", False), ("1", True), ("2", False)):
        with claimed(folder, Origin(settings={"--lr": rate})):
            assert (folder / "work").exists() == is_kept
            write(folder / "work")
    assert "--lr changed from 1 to 2" in capsys.readouterr().out
    assert (tmp_path / "run.old-1/work").exists()


IN_VERSION_4 = ("test_2018_", "choices_chance", "grounding_")


@pytest.mark.parametrize(
    ("version", "lacks"),
    [
        ("1", (*IN_VERSION_4, "choices", "precision")),
        ("2", (*IN_VERSION_4, "choices")),
        ("3", IN_VERSION_4),
    ],
)
def test_a_results_file_of_an_earlier_version_takes_further_rows(tmp_path, version, lacks):
    later = {name: "" for name in COLUMNS if name.startswith(lacks)}
    row = {name: "1" for name in COLUMNS if name not in later} | {"format_version": version}
    path = write(tmp_path / "results.csv", ",".join(row), ",".join(row.values()))
    add_result(path, {"data": "d", "lang": "de", "recipe": "r", "system": "s", "seed": "2"})
    assert read_results(path)[0] == row | later | {"format_version": "4"}


def test_runs_that_finish_together_lose_no_row(tmp_path):
    row, path = {"data": "d", "lang": "de", "recipe": "r", "system": "s"}, tmp_path / "results.csv"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: add_result(path, row | {"seed": str(seed % 12)}), range(24)))
    assert len(read_results(path)) == 12


RUN = {"data": "demo", "langs": "de", "systems": "text_only"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shufles": 3}, 'the file has the key "shufles". Its keys are results, split, meteor'),
        ({"meteor": "perhaps"}, "meteor must be true or false"),
        ({"select_by": "ter"}, "select_by must be 'bleu' or 'meteor'"),
        ({"out": "$NOWHERE_SET/runs"}, "NOWHERE_SET, which is not set"),
        ({"runs": [RUN, {"data": "demo"}]}, 'entry 2 of runs lacks the key "systems"'),
        (
            {"runs": [RUN | {"seeds": [1, "x"]}]},
            "entry 2 of seeds of entry 1 of runs must be a whole",
        ),
        ({"runs": [RUN | {"systems": "explicit_proj"}]}, "needs word vectors"),
        ({"runs": [RUN | {"train_flags": {"arch": "lstm"}}]}, "lstm is no architecture of this"),
        (
            {"data": {"demo": {"prepare": {"min_cont": 2}}}},
            'of data demo, it has the key "--min-cont"',
        ),
        ({"data": {"demo": {"prepare": {"bpe": "many"}}}}, "--bpe must be a whole number"),
        ({"format_version": 2, "new": 1}, "Upgrade fairseq_mmt"),
    ],
)
def test_a_fault_in_a_grid_is_named(tmp_path, changes, message):
    with pytest.raises(InputError) as raised:
        read_grid(config(tmp_path, tmp_path, **changes))
    assert "grid.yaml" in str(raised.value) and message in str(raised.value)


def test_an_entry_of_runs_may_select_by_its_own_metric(tmp_path):
    runs = [RUN, RUN | {"seeds": 2, "select_by": "bleu"}]
    cells = read_grid(config(tmp_path, tmp_path, runs=runs, select_by="meteor")).cells
    assert [cell.select_by for cell in cells] == ["meteor", "bleu"]


def test_the_papers_grid(monkeypatch):
    monkeypatch.setenv("MMT_DATA", "data")
    cells = {str(cell): cell for cell in read_grid(PACKAGE.parent / "examples/paper.yaml").cells}
    assert len(cells) == 81 and {cell.recipe for cell in cells.values()} == {"paper"}
    assert len({cell.system_name for cell in cells.values()}) == 9
    assert {(c.lang, c.seed) for c in cells.values()} == {
        (lang, seed) for lang in ("de", "fr", "cs") for seed in (1, 2, 3)
    }
    plan = cells["full-cs/explicit_conc_auto-paper-seed3"].plan
    assert " ".join(plan.prepare.words()) == (
        "--source-lang en --target-lang cs --multi30k data/multi30k --entities "
        "data/flickr30k_entities/annotations.zip --images data/flickr30k_images "
        "--allow-missing-images --destdir runs/paper/full-cs/data-bin --overwrite"
    )
    assert (plan.detect.linker, plan.extract.splits) == ("labels", ["train", "valid", "test"])


def test_the_benchmarks_grid_has_a_run_for_each_row_of_its_results(monkeypatch):
    monkeypatch.setenv("MMT_DATA", "data")
    grid = read_grid(PACKAGE.parent / "benchmarks/multi30k.yaml")
    runs = [(c.data, c.lang, c.system_name, c.recipe, str(c.seed)) for c in grid.cells]
    rows = read_results(PACKAGE.parent / grid.results)
    keys = ("data", "lang", "system", "recipe", "seed")
    assert len(runs) == len(rows) and set(runs) == {tuple(row[key] for key in keys) for row in rows}


def test_the_method_of_the_docs_is_a_system_and_is_probed_from_outside(driver, databin, tmp_path):
    package, folder = PACKAGE.parent / "examples/my_method", tmp_path / "run"
    assert (package / "__init__.py").read_text() in (
        PACKAGE.parent / "docs/research/extending.md"
    ).read_text()
    words = ("run", databin, "--system", "add_region", "--recipe", "demo", "--splits", "valid")
    words += ("--train-flags=--max-epoch 4 --disable-validation", "--out", folder)
    assert "is no system" in driver(*words, status=1).err
    driver(*words, "--user-dir", package)
    assert len(lines_of(folder / "valid.de")) == 61
    flags = ("--split", "valid", "--shuffles", 1, "--beam", 1)
    assert "--user-dir" in mmt_refuses("probe", "wrong-picture", databin, folder, *flags)
    found = mmt("probe", "wrong-picture", databin, folder, *flags, "--user-dir", package, "--json")
    assert found.json()["verdict"] == "uses the picture"
    runs = [RUN | {"systems": "add_region", "user_dir": str(package)}]
    assert [cell.needs for cell in read_grid(config(tmp_path, tmp_path, runs=runs)).cells] == [
        ("regions",)
    ]
