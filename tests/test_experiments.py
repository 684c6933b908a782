"""run and experiment, which start fairseq's commands as a user would."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import PACKAGE, Started, mmt, mmt_refuses, run, train_words
from files import lines_of, write

from fairseq_mmt import InputError
from fairseq_mmt.experiments.grid import read_grid
from fairseq_mmt.experiments.results import add_result, read_results
from fairseq_mmt.experiments.stamps import claimed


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


def test_a_grid_goes_past_a_failure_and_skips_what_is_finished(small_corpus, tmp_path):
    path = config(small_corpus, tmp_path)
    assert (
        mmt("experiment", path, "--list").out.splitlines()[1]
        == "1\tdemo-de/sup_coattention-demo-seed1"
    )
    result = Started("fairseq-mmt", "experiment", path).wait()
    assert result.status == 1 and "1 of 2 runs failed: demo-fr/" in result.err, result.err
    assert "$ fairseq-train " in result.out and "$ fairseq-generate " in result.out
    (row,) = csv.DictReader(lines_of(tmp_path / "results.csv"))
    output = tmp_path / "demo-de/sup_coattention-demo-seed1/test.de"
    (scores,) = mmt(
        "score", "--lang", "de", "--ref", small_corpus / "test.de", output, "--json"
    ).json()
    assert row["chrf"] == f"{scores['chrf']:.2f}"
    assert all(row[name] for name in ("lta", "grounding", "verdict", "minutes", "commit"))
    assert (tmp_path / "demo-de/report.html").exists()
    assert r"sup\_coattention" in (tmp_path / "results.tex").read_text()
    assert "$ " not in mmt("experiment", path, "--index", 1).out
    assert list(csv.DictReader(lines_of(tmp_path / "results.csv"))) == [row]
    assert "from 0 to 1" in mmt_refuses("experiment", path, "--index", 2)
    assert "builtin is ready" in mmt("experiment", path, "--download").out


def test_the_paper_recipe_selects_by_bleu(small_databin, tmp_path):
    small = train_words("", "", "mmt_gru")[10:26]
    flags = f"--train-flags=--max-epoch 2 {' '.join(small)}"
    words = ("run", small_databin, "--system", "Text-only", "--recipe", "paper", flags)
    assert "best_bleu" in mmt(*words, "--out", tmp_path / "run").err
    assert len(lines_of(tmp_path / "run/test.de")) == 7


def test_work_is_kept_only_for_the_same_settings(tmp_path, capsys):
    folder = tmp_path / "run"
    for rate, is_kept in (("1", False), ("1", True), ("2", False)):
        with claimed(folder, {"--lr": rate}):
            assert (folder / "work").exists() == is_kept
            write(folder / "work")
    assert "--lr changed from 1 to 2" in capsys.readouterr().out
    assert (tmp_path / "run.old-1/work").exists()


def test_runs_that_finish_together_lose_no_row(tmp_path):
    row, path = {"data": "d", "lang": "de", "recipe": "r", "system": "s"}, tmp_path / "results.csv"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: add_result(path, row | {"seed": str(seed % 12)}), range(24)))
    assert len(read_results(path)) == 12


def test_a_misspelt_key_is_named(small_corpus, tmp_path):
    with pytest.raises(InputError, match='has the key "shufles"'):
        read_grid(config(small_corpus, tmp_path, shufles=3))


@pytest.mark.parametrize(
    ("name", "count"), [("examples/paper.yaml", 81), ("benchmarks/multi30k.yaml", 30)]
)
def test_the_shipped_grids(name, count, monkeypatch):
    monkeypatch.setenv("MMT_DATA", "data")
    assert len(read_grid(PACKAGE.parent / name).cells) == count


def test_the_method_of_the_docs_trains_and_is_probed_from_outside(databin, tmp_path):
    package = PACKAGE.parent / "examples/my_method"
    assert (package / "__init__.py").read_text() in (
        PACKAGE.parent / "docs/architecture.md"
    ).read_text()
    words = train_words(databin, tmp_path, "mmt_gru_add_region", "--max-epoch", 3)
    run(*(package if word == PACKAGE else word for word in words))
    flags = ("--split", "valid", "--shuffles", 1, "--beam", 1)
    assert "--user-dir" in mmt_refuses("probe", "wrong-picture", databin, tmp_path, *flags)
    found = mmt(
        "probe", "wrong-picture", databin, tmp_path, *flags, "--user-dir", package, "--json"
    )
    assert found.json()["verdict"] == "uses the picture"
