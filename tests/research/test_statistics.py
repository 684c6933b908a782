"""study analyse on simulated judgements, and study post-edits."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairseq_mmt.research.studies.ratings import hodges_lehmann
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import lines_of, write
from tests.helpers.simulated import CLMM, simulated_ratings

HEADER = "participant,item,type,length,rating"


def analysed(*words):
    return mmt("study", "analyse", *words, "--json").json()


def test_the_mixed_model_agrees_with_clmm(tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(ordinal)"]).returncode
    ):
        pytest.skip("R's ordinal is not installed")
    path = write(tmp_path / "simulated.csv", *simulated_ratings(items=60))
    said = subprocess.check_output(["Rscript", write(tmp_path / "fit.R", CLMM), path], text=True)
    *values, log_likelihood, _ = map(float, said.split())
    model = analysed(path)["model"]
    for name, estimate, error in zip(("type", "length"), values[:2], values[2:], strict=True):
        assert model[name]["estimate"] == pytest.approx(estimate, abs=0.05 * error)
        assert model[name]["se"] == pytest.approx(error, rel=0.02)
    assert model["log_likelihood"] == pytest.approx(log_likelihood, abs=0.01)


def test_ratings_are_screened_tested_and_plotted(tmp_path):
    lines = simulated_ratings()
    careless = [
        "x,c,control,5,2",
        "x,i1,translation,5,7",
        "y,i1,translation,5,1",
        "p1,c,control,5,1",
    ]
    path = write(tmp_path / "a.csv", *lines, *careless)
    german = [line.replace(",", ";").upper() for line in lines_of(path)]
    (tmp_path / "b.csv").write_text(
        "\ufeffsep=;\r\n" + "\r\n".join(german) + "\r\n;;;;\r\n", "utf-8"
    )
    found = analysed(path, path, "--plot", tmp_path / "plot.png")
    assert (found["raters"], found["failed_a_control"], found["gave_only_ones"]) == (
        49,
        ["x"],
        ["y"],
    )
    samples = [[int(line[-1]) for line in lines if kind in line] for kind in ("descr", "transl")]
    assert found["description"]["mean"] == pytest.approx(np.mean(samples[0]))
    assert found["mann_whitney"]["p"] == pytest.approx(stats.mannwhitneyu(*samples).pvalue)
    model = found["model"]
    assert model["length"]["likelihood_ratio"]["chi2"] == pytest.approx(
        model["length"]["z"] ** 2, 0.1
    )
    assert 2 < model["participant_sd"] < 3 and model["random_effects"]["p"] < 1e-9
    assert analysed(tmp_path / "b.csv")["counts"] == found["counts"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@given(*[st.lists(st.integers(1, 7), min_size=1, max_size=9)] * 2)
def test_hodges_lehmann_is_the_median_of_all_differences(first, second):
    expected = np.median([a - b for a in first for b in second])
    assert hodges_lehmann(np.array(first), np.array(second)) == expected


def test_a_model_that_does_not_converge_says_so(tmp_path):
    kinds = ("description,{},2", "translation,{},6")
    rows = [f"p{p},i{i},{kinds[i % 2].format(3 + i)}" for p in range(4) for i in range(6)]
    result = mmt("study", "analyse", write(tmp_path / "a.csv", HEADER, *rows), "--json")
    assert result.json()["model"] is None and "does not converge" in result.err


def test_a_rating_off_the_scale_is_refused(tmp_path):
    path = write(tmp_path / "a.csv", HEADER, "a,1,translation,5,7", "a,2,description,5,8")
    assert "line 3: 8 is off the scale" in mmt_refuses("study", "analyse", path)


def test_pairwise_shares_leave_ties_apart(tmp_path):
    winners = ["system"] * 9 + ["baseline"] + ["tie"] * 5
    rows = [f"a,{item},ours,{winner}" for item, winner in enumerate(winners)]
    found = analysed(write(tmp_path / "a.csv", "rater,item,system,winner", *rows))["systems"][
        "ours"
    ]
    assert (found["share"], found["ties"], found["p"]) == (0.9, 5, pytest.approx(22 / 1024))


def test_an_item_needs_more_than_half_of_its_votes_and_a_split_vote_is_a_tie(tmp_path):
    winners = {"s": "system", "b": "baseline", "t": "tie"}
    items = ["ssb", "sst", "bbt", "stt", "btt", "sbt", "st", "ssbt"]
    rows = [
        f"{rater},{item},ours,{winners[vote]}" for item in items for rater, vote in enumerate(item)
    ]
    path = write(tmp_path / "a.csv", "rater,item,system,winner", *rows)
    counts = analysed(path)["systems"]["ours"]
    assert [counts[name] for name in ("wins", "ties", "losses", "split")] == [2, 5, 1, 3]
    said = mmt("study", "analyse", path).out
    assert "counts as a tie: 3 for ours" in said and "4 raters answered" in said


def test_direct_scores_are_standardised_per_rater(tmp_path):
    rows = [
        "kind,1,a,100",
        "kind,2,b,90",
        "kind,3,b,80",
        "harsh,4,a,40",
        "harsh,5,a,20",
        "harsh,6,b,0",
    ]
    found = analysed(write(tmp_path / "a.csv", "rater,item,system,score", *rows))
    assert found["systems"]["a"]["mean"] < found["systems"]["b"]["mean"]
    assert found["systems"]["a"]["z"] == pytest.approx(2 / 3) and found["pairs"][0]["better"] == "a"


def test_post_edits_of_plain_files_give_a_subset_for_score(tmp_path):
    before = write(tmp_path / "before", "Ein Hut.", "Ein Spieler rennt.")
    after = write(tmp_path / "after", "ein Hut .", "Eine Spielerin rennt.")
    subset = tmp_path / "subset"
    found = mmt(
        "study", "post-edits", before, after, "--lang", "de", "--write-subset", subset, "--json"
    )
    assert (found.json()["edited"], found.json()["ter"], lines_of(subset)) == (1, 0.5, ["2"])
    flags = ("--lang", "de", "--ref", after, before, "--normalize", "--subset", subset, "--json")
    assert mmt("score", *flags).json()[0]["ter"] == 50


@pytest.mark.parametrize(
    ("name", "edited", "ter"), [("test_2016_flickr", 138, 0.157), ("val", 61, 0.174)]
)
def test_the_real_post_edits(real, name, edited, ter):
    (today,) = (real / "multi30k/data/task1/raw").glob(f"{name}.de*")
    words = (real / f"image_blind/{name}.de", today, "--lang", "de", "--json")
    found = mmt("study", "post-edits", *words).json()
    assert (found["edited"], round(found["ter"], 3)) == (edited, ter)
