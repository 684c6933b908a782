"""evaluate on systems that are files or servers, and the table that goes into a paper."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from fairseq_mmt import InputError
from fairseq_mmt.research.metrics.senses import sense_verdict
from tests.helpers.files import AS_USERS_SAVE, lines_of, saved_as, write

pytestmark = pytest.mark.quick
SENSES = {
    "de": ("Wir sehen hier die Gläser.", "Wir sehen hier die Brille."),
    "fr": ("Nous voyons l'un des verres.", "Nous voyons l'une des lunettes."),
}
QUICK = ("--no-meteor", "--resamples", 99)


@pytest.fixture
def pairs(tmp_path):
    """Two languages in CoMMuTE's layout, each with a blind system and one that is right."""
    for lang, (one, other) in SENSES.items():
        files = {"src.en": ["We see the glasses."] * 2, "img.order": ["a.png", "b.png"]}
        files |= {f"correct.{lang}": [one, other], f"incorrect.{lang}": [other, one]}
        for name, lines in (files | {"blind": [one, one], "sees": [one, other]}).items():
            write(tmp_path / f"pairs/en-{lang}/{name}", *lines * 12)
    for name in "ab":
        write(tmp_path / f"pairs/images/{name}.png")
    return tmp_path / "pairs"


def outputs(pairs, *names, langs=SENSES):
    own = ((name, f"en-{lang}") for name in names for lang in langs)
    return [w for name, split in own for w in ("--output-file", name, split, pairs / split / name)]


def test_lower_case_costs_a_system_nothing_and_its_neighbours_senses_stay(driver, pairs):
    from fairseq_mmt.research.metrics.scoring import normalized

    for lang in SENSES:
        folder = pairs / f"en-{lang}"
        lines = lines_of(folder / "sees")
        lower = write(folder / "lower", *map(str.lower, lines))
        tokenized = write(folder / "tokenized", *normalized(lines, lang))
        words = ("score", "--commute", folder, folder / "sees", lower, tokenized, "--resamples", 1)
        for found in driver(*words, "--json").json():
            assert (found["sense_right"], found["chrf"], found["ter"]) == (100, 100, 0)


def test_a_lower_cased_noun_is_still_that_noun():
    senses = "Das ist mein Glas.", "Das ist meine Brille."
    assert sense_verdict("das ist mein glas.", *senses, "de") == 1
    assert sense_verdict("das ist mein glas.", *senses[::-1], "de") == -1


def test_test_sets_are_columns_with_the_best_in_bold_and_a_mark(driver, pairs):
    systems = [*outputs(pairs, "blind", "sees"), "--output-file", "50% & co", "en-fr"]
    words = ("evaluate", pairs, *systems, pairs / "en-fr/blind", "--layout", "columns", *QUICK)
    words += ("--metrics", "sense_right", "sense_wrong", "--format")
    marked = r"\textbf{100.0}\rlap{$^\dagger$} & \textbf{0.0}\rlap{$^\dagger$}"
    assert driver(*words, "latex").out.splitlines()[:10] == [
        r"\begin{tabular}{l|rr|rr}",
        r"\hline",
        r" & \multicolumn{2}{|c}{en-de} & \multicolumn{2}{|c}{en-fr} \\",
        r"system & right sense & wrong sense & right sense & wrong sense \\",
        r"\hline",
        r"blind & 50.0 & 50.0 & 50.0 & 50.0 \\",
        rf"sees & {marked} & {marked} \\",
        r"50\% \& co & - & - & 50.0 & 50.0 \\",
        r"\hline",
        r"\end{tabular}",
    ]
    markdown = driver(*words, "markdown", "--baseline", "sees").out.splitlines()
    assert markdown[0].startswith("| system | en-de right sense | en-de wrong sense | en-fr")
    assert markdown[2].startswith("| sees | **100.0** |") and "| blind | 50.0† |" in markdown[3]


def test_all_pairs_are_tested_and_corrected(driver, pairs):
    files = [*outputs(pairs, "blind", "sees", langs=["de"]), "--output-file", "same", "en-de"]
    words = ("evaluate", pairs, *files, pairs / "en-de/blind", "--all-pairs", "--no-meteor")
    tests = driver(*words, "--json", "--resamples", 99).json()[2]["details"]["sense_right"]
    assert tests["against"]["blind"]["corrected_p"] == 1
    assert (tests["against"]["sees"]["change"], tests["against"]["sees"]["p"]) == (-50, 0.01)
    assert tests["against"]["sees"]["corrected_p"] == pytest.approx(0.03)
    table = driver(*words, "--resamples", 99).out
    assert re.search(r"same +sees +en-de +right sense +-50.00† +0.010 +0.030", table)
    assert "--resamples 300" in driver(*words, "--resamples", 50, status=1).err


@given(st.lists(st.floats(0.001, 1), max_size=8), st.sampled_from([0.01, 0.05, 0.3]))
def test_holm_rejects_what_its_stepwise_procedure_does(p_values, level):
    from fairseq_mmt.research.metrics.significance import holm

    left, rejected = sorted(p_values), []
    while left and left[0] * len(left) < level:
        rejected.append(left.pop(0))
    assert sorted(p for p, own in zip(p_values, holm(p_values), strict=True) if own < level) == (
        rejected
    )


def test_files_line_up_with_a_data_bin_and_with_further_references(driver, small_corpus, tmp_path):
    right = lines_of(small_corpus / "test.de")
    images = write(tmp_path / "images/train-1.png").parent
    for number in (2, 3, 5):
        write(images / f"test-{number}.png")
    flags = ("--trainpref", small_corpus / "train", "--testpref", small_corpus / "test")
    flags += ("--images", images, "--only-with-images", "--destdir", tmp_path / "data")
    driver("prepare", "-s", "en", "-t", "de", *flags)
    other = [f"wir sehen {line}" for line in right]
    raw = write(tmp_path / "raw", *(line.capitalize().replace(" .", ".") for line in other))
    words = ["evaluate", tmp_path / "data", *QUICK, "--json", "--output-file", "raw", "test", raw]
    for way in AS_USERS_SAVE:
        words += ["--output-file", way, "test", saved_as(way, raw, tmp_path / way)]
    kept = [[lines[at] for at in (1, 2, 4)] for lines in (other, right)]
    wanted = sacrebleu.BLEU(tokenize="none", force=True).corpus_score(kept[0], kept[1:]).score
    assert {each["bleu"] for each in driver(*words).json()} == {wanted}
    found = driver(*words, "--references", "test", raw).json()[0]
    assert found["chrf"] == 100 and "nrefs:2" in found["signatures"]["bleu"]
    found = driver(*words, "--references", "test", raw, "--without-own-reference").json()[0]
    assert found["chrf"] == 100 and "nrefs:1" in found["signatures"]["bleu"]


def test_sentence_scores_get_intervals_and_tests(driver, pairs, tmp_path):
    chance = np.random.default_rng(1)
    scores = {"blind": chance.uniform(0.5, 0.9, 24)}
    scores["sees"] = scores["blind"] - chance.uniform(0, 0.02, 24)
    words = ["evaluate", pairs, *outputs(pairs, "blind", "sees"), *QUICK]
    for name, own in scores.items():
        words += ["--sentence-scores", "errors", name, "en-de", write(tmp_path / name, *own)]
    words += ["--lower-is-better", "errors"]
    found = driver(*words, "--json").json()[1]["details"]["errors"]
    assert found["score"] == pytest.approx(scores["sees"].mean()) and found["rank"] == 1
    low, high = found["interval"]
    assert high - low == pytest.approx(2 * 1.96 * scores["sees"].std() / 24**0.5, rel=0.3)
    assert found["p"] == 0.01  # paired, although the intervals overlap
    assert f"*{found['score']:.3f}*†" in driver(*words, "--layout", "columns").out


def test_comet_is_asked_once_for_all_runs(driver, pairs, tmp_path, monkeypatch):
    command = write(
        tmp_path / "comet-score",
        f"#!{sys.executable}",
        "import json, sys",
        "at = lambda flag: sys.argv.index(flag) + 1",
        "lines = lambda path: open(path, encoding='utf-8').read().splitlines()",
        "assert lines(sys.argv[at('-s')])[0] == 'We see the glasses.', 'no such model'",
        "right, files = lines(sys.argv[at('-r')]), sys.argv[at('-t') : at('--to_json') - 1]",
        "found = {f: [{'COMET': 1.0 * (a == b)} for a, b in zip(lines(f), right)] for f in files}",
        "json.dump(found, open(sys.argv[at('--to_json')], 'w'))",
    )
    words = ("evaluate", pairs, *outputs(pairs, "blind", "sees", langs=["de"]), *QUICK, "--comet")
    monkeypatch.setenv("COMET_SCORE", str(command))
    assert "pip install unbabel-comet" in driver(*words, status=1).err
    command.chmod(0o755)
    blind, sees = driver(*words, "--json").json()
    assert (blind["comet"], sees["comet"], sees["details"]["comet"]["p"]) == (50, 100, 0.01)
    write(pairs / "en-de/src.en", *["Another text."] * 24)
    assert "no such model" in driver(*words, status=1).err


def test_a_server_stands_beside_the_ready_translator(driver, pairs, tmp_path, monkeypatch):
    """Each pair serves its own language, and a row that fails counts as empty."""
    from fairseq_mmt.research.evaluation import ready_findings

    def load(pair, **options):
        def translate_all(requests, return_errors):
            for number, request in enumerate(requests):
                seen = "server" in options and request.image.name == "b.png"
                text = SimpleNamespace(text=SENSES[pair[3:]][seen])
                yield InputError("it was invented") if seen and number == 23 else text

        return SimpleNamespace(translate_all=translate_all)

    monkeypatch.setattr(ready_findings.Translator, "load", load)
    monkeypatch.setattr(ready_findings.ReadySettings, "of", lambda *_: None)
    words = ("evaluate", pairs, "--system", "ready", "en-de", "en-fr", *QUICK, "--json")
    words += ("--server-system", "big one", "http://127.0.0.1:1/v1", "model", "--metrics", "chrf")
    result = driver(*words, "sense_right", "--write-outputs", tmp_path / "out")
    found = [
        (e["system"], e["sense_right"], *(r["failed"] for r in e["runs"])) for e in result.json()
    ]
    assert found == 2 * [("ready", 50, 0), ("big one", pytest.approx(100 * 23 / 24), 1)]
    assert "1 of 24 sentences failed, and are scored as empty lines (line 24: it was" in result.err

    written = tmp_path / "out/big_one.en-fr.fr"
    assert lines_of(written) == [*lines_of(pairs / "en-fr/sees")[:-1], ""]
    again = ("evaluate", pairs, "--output-file", "big one", "en-fr", written, *QUICK, "--json")
    (read,) = driver(*again, "--write-outputs", tmp_path / "out").json()
    assert read["chrf"] == result.json()[-1]["chrf"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output-file x en-cs {}/en-de/sees", 'no split "en-cs", only en-de, en-fr'),
        ("--output-file x en-de {}/short", "has 1 lines but"),
        ("--system x en-ro", "x has nothing for en-de"),
        ("--system blind en-de", "both a translator and an --output-file"),
        ("runs/model.pt", "needs its data-bin"),
        ("--splits en-fr en-de", "no system has translations of en-fr"),
        ("--references en-de", "at least one file"),
        ("--sentence-scores m blind en-de {}/en-de/sees", "line 1: each line must be one number"),
        ("--sentence-scores m blind en-de {}/short", "has 1 lines but"),
        ("--sentence-scores m other en-de {}/short", "names the system other"),
        ("--sentence-scores BLEU blind en-de {}/short", "its own BLEU"),
        ("--lower-is-better m", "no --sentence-scores gives"),
        ("--output-file x en-de {0}/blind.en-de.de --write-outputs {0}", "which is read"),
        ("--output-file Blind en-de {0}/en-de/sees --write-outputs {0}", "name of its own"),
    ],
)
def test_bad_input_is_refused_before_any_work(driver, pairs, flags, message):
    write(pairs / "short", "0.5")
    write(pairs / "blind.en-de.de", *lines_of(pairs / "en-de/sees"))
    words = (
        "evaluate",
        pairs,
        *flags.format(pairs).split(),
        *outputs(pairs, "blind", langs=["de"]),
    )
    assert message in driver(*words, *QUICK, status=1).err
