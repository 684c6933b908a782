"""The masked-source, grounding and contrastive probes, and the report in a browser."""

import shutil

import numpy as np
import pytest

from fairseq_mmt.data.hiding import HiddenWords
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.databin.stored.links import LinkSet
from tests.helpers.commands import generate, hypotheses, mmt, mmt_refuses, train
from tests.helpers.files import lines_of, records_of, write
from tests.helpers.key_presses import choose_next, retype

QUICK = ("--split", "valid", "--beam", 1)


def probe(name, databin, checkpoint, *flags):
    return mmt("probe", name, databin, checkpoint, *flags, "--json").json()


def test_hidden_heads_come_back_only_with_the_right_picture(trained, databin):
    found = probe("masked", databin, trained("region_gate"), *QUICK, "--one-at-a-time")
    assert found["counted_words"] == found["hidden_words"] > 61
    assert found["hidden"]["recovered"] > 85 > 35 > found["hidden_with_wrong_picture"]["recovered"]
    blind = probe("masked", databin, trained("text_only"), *QUICK)
    assert blind["hidden"]["recovered"] < 35 and blind["hidden_with_wrong_picture"] is None


def test_generate_hides_words_too(trained, databin):
    flags = ("--gen-subset", "valid", "--hide-words", "after-1", "--beam", 1)
    result = generate(databin, trained("text_only"), *flags)
    sources = [line.split()[2:] for line in result.out.splitlines() if line.startswith("S-")]
    assert len(sources) == len(hypotheses(result)) and {w for s in sources for w in s} == {"<unk>"}


def test_colours_are_chosen_by_their_spelling():
    example = Example(0, np.array([2, 0, 1]), None, slice(0, 0), 0)
    assert HiddenWords("colors", ["Red", "hat", "a"])(example).tolist() == [1]


def test_links_wrap_around_a_wrong_picture_with_fewer_regions(databin):
    links = LinkSet(DataBin.open(databin), "human").split("valid")
    by_count = {Example.of(links, at).region_count: at for at in range(61)}
    moved = Example.of(links, by_count[2]).with_picture_of(by_count[1], links)
    labels = {links.link_set.labels[at] for at in moved.links["label"][moved.links["head"]]}
    assert not moved.links["region"].any() and len(moved.heads) == 2
    assert labels == {links.sentence(by_count[1]).regions[0].label}


def test_grounding_beside_its_baselines(trained, databin, corpus):
    found = probe("grounding", databin, trained("sup_coattention"), *QUICK)
    counts = [len(each["regions"]) for each in records_of((corpus / "valid.jsonl").read_text())]
    assert found["words"] == sum(counts) and found["accuracy"] > 95
    assert found["random"] == found["largest_box"] == pytest.approx(100 * 61 / sum(counts))
    assert "no grounding" in mmt_refuses("probe", "grounding", databin, trained("text_only"))


def test_contrastive_pairs(trained, databin):
    assert probe("contrastive", databin, trained("sup_coattention"))["accuracy"] > 95
    assert probe("contrastive", databin, trained("text_only"))["accuracy"] == 50


def test_a_text_only_model_scores_exactly_50_on_commute(real, tmp_path):
    for lang, name in (("en", "src.en"), ("de", "correct.de")):
        shutil.copy(real / "commute" / name, tmp_path / f"p.{lang}")
    flags = ("--trainpref", tmp_path / "p", "--validpref", tmp_path / "p", "--tokenize")
    data = tmp_path / "data"
    mmt("prepare", "-s", "en", "-t", "de", *flags, "--commute", real / "commute", "--destdir", data)
    train(data, tmp_path, "mmt_gru", "--max-epoch", 1, "--disable-validation")
    found = probe("contrastive", data, tmp_path)
    assert found["accuracy"] == 50 and found["items"] > 10 * found["ties"]


def test_the_report_in_a_browser(trained, databin, corpus, tmp_path, page):
    hostile, path = "<script>alert(1)</script>", tmp_path / "report.html"
    flags = [
        "--system",
        "text",
        trained("text_only"),
        "--system",
        hostile,
        trained("sup_coattention"),
    ]
    flags += ["--lta", corpus / "valid.lta", "--shuffles", 2, "--output", path]
    mmt("report", databin, *flags, *QUICK)
    page.goto(path.as_uri())
    verdicts = page.locator(".probes").inner_text()
    assert "no evidence that this model uses the picture" in verdicts and hostile in verdicts
    assert "[" in page.locator(".scores").inner_text()
    card = page.locator("article").first
    assert card.locator("img").evaluate("picture => picture.naturalWidth") == 160
    first = records_of((corpus / "valid.jsonl").read_text())[0]
    for action in ("hover", "focus"):
        getattr(card.locator(".linked").first, action)()
        assert first["regions"][0]["label"] in card.locator(".lit").inner_text()
    card.locator("summary").click()
    card.locator(".weights").wait_for()
    assert card.locator(".weights td").count() == len(first["words"]) * len(first["regions"])
    assert page.inner_text("#count") == "1 to 20 of 61"
    page.check("#differs")
    assert not page.inner_text("#count").endswith("of 61")
    assert all(each.locator("mark").count() for each in page.locator("article").all())
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".scores").evaluate("table => table.parentNode.scrollLeft = 999")
    name, *_, score = (
        each.bounding_box() for each in page.locator(".scores tr:nth-child(2) td").all()
    )
    assert name["x"] >= 0 and name["x"] + name["width"] <= score["x"] < 360 - score["width"]
    page.set_viewport_size({"width": 1100, "height": 700})
    page.uncheck("#differs")
    assert_the_report_can_be_searched_and_compared(page)


def assert_the_report_can_be_searched_and_compared(page):
    sentences = page.evaluate("data.sentences")
    texts = [[each["reference"].split(), *each["outputs"]] for each in sentences]
    expected = sum(any("mütze" in words for words in own) for own in texts)
    assert expected > sum("mütze" in own[0] for own in texts)
    retype(page, "#search", "mütz")
    assert page.inner_text("#count") == "none"
    retype(page, "#search", "Mütze")
    page.reload()
    assert page.inner_text("#count").endswith(f"of {expected}")
    assert set(page.locator(".hit").all_inner_texts()) == {"mütze"}
    retype(page, "#search", "nothing")
    retype(page, "#line", "45")
    page.keyboard.press("Enter")
    assert page.inner_text("#count-below") == "1 to 1 of 1"
    retype(page, "#search", "")
    page.press("#line", "Enter")
    assert page.inner_text("#count-below") == "41 to 60 of 61"
    bar, card = (page.locator(each).bounding_box() for each in (".controls", "#line-45"))
    assert 0 <= card["y"] - bar["y"] - bar["height"] < 20
    word = page.locator("#line-45 .linked").first
    word.hover()
    word.focus()
    page.mouse.move(0, 0)
    assert page.locator("#line-45 .lit").count()
    page.click("#next-below")
    assert page.inner_text("#count") == "61 to 61 of 61"
    choose_next(page, "#base")
    page.check("#differs")
    rows = page.locator("article").first.locator("dd")
    assert [bool(rows.nth(at).locator("mark").count()) for at in (2, 3)] == [False, True]
    assert page.locator(".scores tr:nth-child(3) strong").count() == 4
    explained = " ".join(page.locator(".explained").all_inner_texts())
    assert "Lower is better" in explained and "LTA" in explained and "no evidence:" in explained


def test_a_verdict_says_when_there_are_too_few_sentences(trained, databin, tmp_path):
    flags = ("--subset", write(tmp_path / "lines", *"12345"), *QUICK, "--json")
    found = mmt("probe", "wrong-picture", databin, trained("sup_coattention"), *flags).json()
    assert found["verdict"].startswith("too few sentences")


def test_a_sentence_with_markup_stays_text_and_filters_by_ambiguity(
    trained, databin, tmp_path, page
):
    sentence = "a hat </script><script>alert(1)</script> <b>&</b>"
    (
        write(tmp_path / "p.en", sentence, "a tree"),
        write(tmp_path / "p.de", "ein hut <i>", "ein baum"),
    )
    words = ("--srcdict", databin / "dict.en.txt", "--tgtdict", databin / "dict.de.txt")
    data, path = tmp_path / "data", tmp_path / "report.html"
    mmt("prepare", "-s", "en", "-t", "de", "--testpref", tmp_path / "p", *words, "--destdir", data)
    listed = write(tmp_path / "list", "hat hut 0")
    mmt("report", data, trained("text_only"), "--lta", listed, "--output", path)
    page.goto(path.as_uri())
    page.check("#ambiguous")
    shown = page.locator("article").inner_text()
    assert sentence in shown and lines_of(tmp_path / "p.de")[0] in shown
