"""Each kind of study in headless Chromium, from the first click to the analysis."""

import json
from collections import Counter

import pytest
from commands import mmt, mmt_refuses
from files import edit_json, lines_of, write

HOSTILE = "</script><script>alert(1)</script>"


@pytest.fixture
def study(small_databin, tmp_path):
    def make(kind, *flags, name="study"):
        mmt("study", kind, "--data", small_databin, *flags, "--out", tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def outputs(tmp_path):
    return [
        write(tmp_path / name, *(f"{text} {line}" for line in range(7)))
        for name, text in (("secret-base", "schlecht"), ("secret-new", f"gut {HOSTILE}"))
    ]


def begin(page, folder, rater=1):
    page.goto((folder / f"forms/rater-{rater:03}.html").as_uri())
    page.click("#start")


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def analysed(*words):
    return mmt("study", "analyse", *words, "--json").json()


def test_pairwise_by_keyboard_across_a_reload(study, outputs, page, tmp_path):
    folder, sides = study("pairwise", "--baseline", *outputs), []
    assert "secret" not in (folder / "forms/rater-001.html").read_text()
    begin(page, folder)
    page.click("#next")
    assert "answer everything" in page.inner_text("#problem")
    for done in range(7):
        if done == 3:
            early = saved(page, tmp_path / "early.json")
            page.reload()
            assert page.inner_text("#progress") == "3 of 7 answered"
        sides.append(
            [HOSTILE in text for text in page.locator(".option").all_inner_texts()].index(True)
        )
        page.keyboard.press(str(sides[-1] + 1) if done else "3")
        page.keyboard.press("Enter")
    assert set(sides) == {0, 1} and page.is_visible("#finish")
    whole = saved(page, tmp_path / "whole.json")
    found = analysed(folder, whole, early, whole)["systems"]["secret-new"]
    assert (found["wins"], found["ties"], found["losses"]) == (6, 1, 0)
    assert analysed(folder, early)["systems"]["secret-new"]["wins"] == 2
    other = study("pairwise", "--baseline", *outputs, "--seed", 2, name="other")
    assert "another study" in mmt_refuses("study", "analyse", other, whole)
    edit_json(whole, format_version=2)
    assert "Upgrade fairseq_mmt" in mmt_refuses("study", "analyse", folder, whole)


def test_rating_on_a_phone_with_controls(study, page, tmp_path):
    def sentences(name, length):
        return write(tmp_path / name, *(f"{name}{' x' * length} {line}" for line in range(70)))

    flags = ["--split", "train", "--translations", sentences("übersetzt", 3), "--sentences", 4]
    flags += ["--descriptions", sentences("lang", 9), sentences("passend", 4)]
    flags += ["--instructions", write(tmp_path / "de.json", {"instructions": "Bitte <b>bewerten"})]
    folder = study("rating", *flags, "--raters", 4, "--answers-per-item", 2, "--reject-controls", 1)
    key = json.loads((folder / "key.json").read_text())
    times = Counter(number for tasks in key["raters"].values() for number, _ in tasks)
    assert [times[number] for number in range(8)] == [2] * 8
    assert all(item.get("control") != 1 for item in key["items"])
    page.goto((folder / "controls.html").as_uri())
    assert page.locator("img").count() == 30
    page.set_viewport_size({"width": 340, "height": 640})
    for rater in range(1, 5):
        path = folder / f"forms/rater-{rater:03}.html"
        assert not any(
            f'"{w}' in path.read_text() for w in ("control", "description", "type", "train-")
        )
        page.goto(path.as_uri())
        assert page.inner_text(".instructions") == "Bitte <b>bewerten"
        page.click("#start")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        assert page.locator("section").count() == 5
        for card in page.locator("section").all():
            first = card.locator(".sentence").inner_text().split()[0]
            rating = {"übersetzt": 5, "passend": 7, "lang": 1 + (rater == 4)}[first]
            card.locator(".option").nth(rating - 1).click()
        answers = saved(page, tmp_path / "answers" / f"{rater}.json")
    found = analysed(folder, answers.parent, "--write-csv", tmp_path / "all.csv")
    assert (found["failed_a_control"], found["hodges_lehmann"]) == (["rater-004"], 2)
    assert analysed(tmp_path / "all.csv") == found
    edit_json(answers, answers={"0": {"rating": 9}})
    assert "off the scale" in mmt_refuses("study", "analyse", folder, answers)


def test_direct_assessment(study, outputs, page, tmp_path):
    folder = study("direct", *outputs, "--sentences", 2)
    begin(page, folder)
    for _ in range(4):
        page.get_by_role("slider").press("End" if "gut" in page.inner_text("section") else "Home")
        page.click("#next")
    found = analysed(folder, saved(page, tmp_path / "answers.json"))["systems"]
    assert (found["secret-new"]["mean"], found["secret-base"]["mean"]) == (100, 0)


def test_post_editing(study, outputs, page, tmp_path):
    folder = study("post-editing", "--translations", outputs[0], "--sentences", 2)
    begin(page, folder)
    line = int(page.input_value("textarea").split()[1])
    page.fill("textarea", f"=besser {line}")
    page.click("#next")
    page.get_by_label("Gender ambiguity").check()
    for _ in range(2):
        page.keyboard.press("Control+Enter")
    found = analysed(
        folder, saved(page, tmp_path / "answers.json"), "--write-csv", tmp_path / "a.csv"
    )
    assert (found["sentences"], found["lines"], found["categories"]["gender"]) == (2, [line + 1], 1)
    assert "\"'=besser" in (tmp_path / "a.csv").read_text("utf-8")


def test_translating_gives_a_reference_file(study, small_corpus, page, tmp_path):
    folder = study("translation")
    begin(page, folder)
    for done in range(7):
        page.fill("textarea", page.inner_text(".sentence").upper())
        page.get_by_label("No" if done else "Yes", exact=True).check()
        page.click("#next")
    found = analysed(
        folder, saved(page, tmp_path / "a.json"), "--write-reference", tmp_path / "ref"
    )
    sources = [line.replace(" .", ".").upper() for line in lines_of(small_corpus / "test.en")]
    assert found["needed"] == 1 and lines_of(tmp_path / "ref") == sources


def test_a_rating_study_builds_from_the_real_files(real, tmp_path):
    task1, task2 = (real / f"multi30k/data/task{number}" for number in (1, 2))
    flags = ["--image-list", task2 / "image_splits/test_2016_images.txt", "--lang", "de"]
    flags += ["--translations", *task1.glob("raw/test_2016_flickr.de*")]
    flags += ["--descriptions", *task2.glob("raw/test_2016.?.de*")]
    result = mmt(
        "study", "rating", *flags, "--images", real / "flickr30k_images", "--out", tmp_path / "s"
    )
    assert "50 forms with 200 items" in result.out
