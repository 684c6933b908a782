"""score: the metrics, significance, tables and bad input."""

import csv
import io
import subprocess
import sys
import tarfile

import pytest
import sacrebleu

from fairseq_mmt import InputError
from fairseq_mmt.text import meteor
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import AS_USERS_SAVE, lines_of, saved_as, write


@pytest.fixture
def files(corpus, tmp_path):
    """The references, an output with one kind of mistake, and one with two."""
    right = lines_of(corpus / "test.de")
    good = [line.replace("mütze", "hut") for line in right]
    bad = [line.replace("auf dem", "im") for line in good]
    return corpus / "test.de", write(tmp_path / "good", *good), write(tmp_path / "bad", *bad)


def score(reference, *words, **options):
    return mmt("score", "--lang", "de", "--ref", reference, *words, **options)


def test_scores_are_sacrebleus_with_no_tokeniser(files):
    reference, good, bad = files
    (found,) = score(reference, "--ref", good, bad, "--json").json()
    pair = lines_of(bad), [lines_of(reference), lines_of(good)]
    assert found["bleu"] == sacrebleu.BLEU(tokenize="none", force=True).corpus_score(*pair).score
    assert found["chrf"] == pytest.approx(sacrebleu.corpus_chrf(*pair).score)
    assert found["ter"] == pytest.approx(sacrebleu.corpus_ter(*pair).score)
    assert found["signatures"]["bleu"].startswith("sentences:300|refs:")
    assert "nrefs:2" in found["signatures"]["bleu"] and "tok:none" in found["signatures"]["bleu"]


def test_files_as_users_save_them_score_the_same(files, tmp_path):
    reference, good, _ = files
    saved = [saved_as(way, good, tmp_path / way) for way in AS_USERS_SAVE]
    found = score(saved_as("crlf", reference, tmp_path), good, *saved, "--json").json()
    assert len({each["chrf"] for each in found}) == 1


def test_score_and_help_import_neither_torch_nor_fairseq(files):
    code = "import sys; from fairseq_mmt.cli.main import main; assert not main(sys.argv[1:]); "
    code += "assert not {'torch', 'fairseq'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "score", "--lang", "de", "--ref", *files], check=True
    )


def test_the_paired_bootstrap_tells_a_change_from_noise(files, tmp_path):
    reference, good, bad = files
    lines = lines_of(good)
    noise = write(tmp_path / "noise", lines[0] + " x", *lines[1:])
    flags = ("--baseline", good, bad, noise, "--system", "seeds", good, bad, "--resamples", 200)
    found = {
        each["system"]: each["details"]["bleu"]
        for each in score(reference, *flags, "--json").json()
    }
    assert found["bad"]["p"] < 0.01 < 0.1 < found["noise"]["p"]
    low, high = found["bad"]["interval"]
    assert low < found["bad"]["score"] < high < low + 10
    runs = found["seeds"]["runs"]
    assert found["seeds"]["score"] == pytest.approx(sum(runs) / 2)
    assert found["seeds"]["deviation"] == pytest.approx(abs(runs[0] - runs[1]) / 2**0.5)


def test_other_references_change_scores_and_ranks(files):
    reference, good, bad = files
    rows = score(reference, good, bad, "--compare-ref", bad).out.splitlines()
    assert "1 to 2" in rows[1] and "2 to 1" in rows[2] and "100.00" in rows[2]


def test_names_stay_text_in_tables(files):
    words = (files[0], "--system", "a_b & c|<d>", files[1], "--format")
    assert r"a\_b \& c\textbar{}\textless{}d" in score(*words, "latex").out
    assert r"| a\_b \& c\|\<d\> |" in score(*words, "markdown").out


def test_raw_output_is_warned_of_and_normalised(tmp_path):
    reference = write(tmp_path / "ref", "ein mann , ein &quot; hut &quot; .")
    raw = write(tmp_path / "raw", "Ein Mann, ein „Hut“.")
    assert "Pass --normalize" in score(reference, raw).err
    assert score(reference, raw, "--normalize", "--json").json()[0]["ter"] == 0


def test_both_forms_of_lta(tmp_path):
    reference = write(tmp_path / "ref", "ein hut", "ein hut", "eine mütze", "ein hut", "ein hut")
    output = write(tmp_path / "out", "ein hut", "zwei hüte", "ein hut", "ein ding", "ein hut")
    listed = write(
        tmp_path / "list", *(f"hat {w} {n}" for n, w in enumerate(["hut", "hut", "mütze", "hut"]))
    )
    words = (reference, output, "--lta", listed, "--json")
    assert score(*words).json()[0]["lta"] == 25
    assert score(*words, "--lta-form", "paper").json()[0]["lta"] == 100 * (1 + 1 - 1 + 0) / 4
    assert score(*words, "--subset", write(tmp_path / "lines", "1", "3")).json()[0]["lta"] == 50


@pytest.mark.parametrize(
    ("output", "listed", "message"),
    [
        (["ein hut"], [], "has 1 lines but"),
        (["D-1\t-1\tein hut"], [], "lacks 1 of the 2 sentences"),
        (["ein h@@ ut", "ein ball"], [], "subword marks"),
        (["ein hut", "ein ball"], ["cup tasse 0"], "for another test set"),
    ],
)
def test_bad_input(tmp_path, output, listed, message):
    words = [
        "--ref",
        write(tmp_path / "ref", "ein hut", "ein ball"),
        write(tmp_path / "out", *output),
    ]
    words += ["--lta", write(tmp_path / "list", *listed)] if listed else []
    assert message in mmt_refuses("score", "--lang", "de", *words)


def test_meteor_is_pooled_as_the_jar_pools_it_in_any_locale(files, meteor_jar):
    reference, _, bad = files
    flags = ["-l", "de", "-lower", "-m", "exact stem", "-w", "1.0 0.8"]
    words = ["java", "-Dfile.encoding=UTF-8", "-jar", meteor_jar, bad, reference, *flags]
    official = float(subprocess.check_output(words, text=True).split()[-1])
    german = {"JAVA_TOOL_OPTIONS": "-Duser.language=de -Duser.country=DE"}
    (found,) = score(reference, bad, "--meteor", "--json", env=german).json()
    assert found["meteor"] == pytest.approx(100 * official, abs=0.1)
    assert "norm:no|modules:exact+stem" in found["signatures"]["meteor"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "needs Java"),
        ("echo no memory >&2", r"stopped \(no memory\)"),
        ("read a; read b", "no answer"),
    ],
)
def test_a_missing_dead_or_stuck_jvm_is_an_error(tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(meteor, "TIMEOUT_SECONDS", 1 if "answer" in message else 60)
    if script:
        write(tmp_path / "java", "#!/bin/sh", script).chmod(0o755)
    with pytest.raises(InputError, match=message):
        meteor.Meteor("de", write(tmp_path / "meteor-1.5.jar"))


def test_install_meteor_unpacks_a_release(tmp_path):
    with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as archive:
        for name in ("m/meteor-1.5.jar", "m/data/paraphrase-de.gz", "m/src/Meteor.java"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    url = (tmp_path / "release.tar.gz").as_uri()
    mmt("install-meteor", "--url", url, env={"XDG_CACHE_HOME": str(tmp_path)})
    names = {path.name for path in (tmp_path / "fairseq_mmt/meteor-1.5").rglob("*.*")}
    assert names == {"meteor-1.5.jar", "paraphrase-de.gz"}
    assert "cannot get Meteor" in mmt_refuses(
        "install-meteor", "--url", url + "x", "--destdir", tmp_path / "m"
    )


def test_the_wmt18_submissions_get_their_official_scores(real, meteor_jar):
    official = list(csv.DictReader(lines_of(real / "wmt18/official_scores.tsv"), delimiter="\t"))
    outputs = [real / "wmt18" / row["file"] for row in official]
    (reference,) = (real / "multi30k/data/task1/tok").glob("test_2018_flickr.lc.norm.tok.de*")
    listed = real / "mlt/ENDE_MLTD_test2018.txt"
    found = score(reference, *outputs, "--meteor", "--lta", listed, "--json").json()
    assert len(found) == 9
    for ours, theirs in zip(found, official, strict=True):
        for metric, margin in {"bleu": 0.1, "ter": 0.1, "meteor": 0.25, "lta": 0.005}.items():
            assert ours[metric] == pytest.approx(float(theirs[metric]), abs=margin)


@pytest.mark.parametrize(
    ("lang", "name", "items"),
    [("de", "ENDE_MLTD_full", 1708), ("fr", "ENFR_MLTD_full", 1298), ("de", "ende_test2016", 1004)],
)
def test_the_real_lists_find_their_items_in_test_2016(real, lang, name, items):
    (path,) = (real / "multi30k/data/task1/tok").glob(f"test_2016_flickr.lc.norm.tok.{lang}*")
    flags = ("--lang", lang, "--ref", path, path, "--lta", real / f"mlt/{name}.txt")
    assert f"form:paper|items:{items}|" in mmt("score", *flags).out
