"""Each kind of study in headless Chromium, from the first click to the analysis."""

import json
from collections import Counter

import pytest

from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import edit_json, lines_of, write
from tests.helpers.key_presses import retype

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
    retype(page, "textarea", f"=besser {line}")
    page.click("#next")
    page.get_by_label("Gender ambiguity").check()
    for _ in range(2):
        page.keyboard.press("Control+Enter")
        page.wait_for_selector("#shield", state="hidden")
    found = analysed(
        folder, saved(page, tmp_path / "answers.json"), "--write-csv", tmp_path / "a.csv"
    )
    assert (found["sentences"], found["lines"], found["categories"]["gender"]) == (2, [line + 1], 1)
    assert "\"'=besser" in (tmp_path / "a.csv").read_text("utf-8")


@pytest.mark.parametrize("draft", ["Il a 10\u00a0€\u202f!", "il a 10\u00a0€\u202f!"])
def test_no_break_spaces_go_from_the_draft_to_the_reference(study, draft, tmp_path):
    drafts = write(tmp_path / "drafts", *[draft.replace(" ", "  ")] * 7)
    folder = study("post-editing", "--translations", drafts, "--sentences", 1)
    key = json.loads((folder / "key.json").read_text("utf-8"))
    assert json.dumps(draft) in (folder / "forms/rater-001.html").read_text()
    answers = {"0": {"text": draft, "categories": []}}
    file = {"format_version": 1, "study": key["study"], "rater": "rater-001", "revision": 1}
    write(folder / "answers.json", file | {"answers": answers})
    assert analysed(folder, "--write-reference", tmp_path / "ref")["edited"] == 0
    assert lines_of(tmp_path / "ref") == [draft]


def test_every_answer_file_is_counted_or_named(study, outputs, tmp_path):
    flags = ("--sentences", 2, "--raters", 5, "--answers-per-item", 5)
    folder, inbox = study("pairwise", "--baseline", *outputs, *flags), tmp_path / "inbox"
    name = json.loads((folder / "key.json").read_text())["study"]

    def answer_file(rater, count=2):
        answers = {str(task): {"choice": "tie"} for task in range(count)}
        file = {"format_version": 1, "study": name, "rater": f"rater-{rater:03}", "revision": 1}
        return json.dumps(file | {"answers": answers}, indent=1)

    write(inbox / "1.json", answer_file(1))
    write(inbox / "2.json.txt", "\ufeff" + answer_file(2).replace("\n", "\r\n"))
    write(inbox / "attachment", answer_file(3, count=1))
    write(inbox / "put aside/4.json", answer_file(4))
    write(inbox / "5.json.txt")
    result = mmt("study", "analyse", folder, inbox)
    turnout = "3 of 5 raters answered. Only in part: rater-003. Not at all: rater-004, rater-005."
    assert turnout in result.out and "not counted: 5.json.txt, put aside" in result.err
    assert analysed(folder, inbox)["raters_missing"] == ["rater-004", "rater-005"]
    write(inbox / "5.json.txt", answer_file(5)[:-20])
    refusal = mmt_refuses("study", "analyse", folder, inbox)
    assert "5.json.txt" in refusal and "cut short" in refusal


def test_translating_gives_a_reference_file(study, small_corpus, page, tmp_path):
    folder = study("translation")
    begin(page, folder)
    for done in range(7):
        retype(page, "textarea", page.inner_text(".sentence").upper())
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


@pytest.fixture
def rating(study, tmp_path):
    lines = write(tmp_path / "lines", *(f"ein satz {line}" for line in range(70)))
    others = write(tmp_path / "others", *(f"noch ein satz {line}" for line in range(70)))
    flags = ("--split", "train", "--translations", lines, "--descriptions", others)
    return study("rating", *flags, "--sentences", 4, "--raters", 1, "--answers-per-item", 1)


def answers_in(page, tmp_path):
    return json.loads(saved(page, tmp_path / "now.json").read_text("utf-8"))["answers"]


def test_a_key_answers_the_marked_card_in_view_and_only_once(rating, page, tmp_path):
    page.goto((rating / "forms/rater-001.html").as_uri())
    for key in ("Enter", "1", "6", "5"):
        page.keyboard.press(key)
    assert [each["rating"] for each in answers_in(page, tmp_path).values()] == [1, 6, 5]
    page.reload()
    assert page.get_attribute(".current", "id") == "task-3"
    assert 0 < page.locator(".current").bounding_box()["y"] < 200
    for _ in range(3):  # held down
        page.keyboard.down("4")
    page.keyboard.up("4")
    assert [each["rating"] for each in answers_in(page, tmp_path).values()] == [1, 6, 5, 4]
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_selector("#task-0.current")
    page.keyboard.press("7")
    assert [each["rating"] for each in answers_in(page, tmp_path).values()] == [7, 6, 5, 4]


def test_a_double_click_or_a_held_key_accepts_no_unseen_sentence(study, outputs, page, tmp_path):
    begin(page, study("post-editing", "--translations", outputs[0]))
    page.dblclick("#next")
    for _ in range(3):
        page.keyboard.down("Enter")
    assert page.inner_text("#progress") == "2 of 7 answered"


def test_the_slider_under_a_finger(study, outputs, page, tmp_path):
    phone = {"viewport": {"width": 360, "height": 420}, "has_touch": True, "is_mobile": True}
    page = page.context.browser.new_page(**phone)
    begin(page, study("direct", *outputs))
    assert "Translation" in page.inner_text("section")
    page.tap(".question")
    page.click("#next")
    assert "Move or tap the slider" in page.inner_text("#problem")
    slider = page.get_by_role("slider")
    slider.tap()
    assert answers_in(page, tmp_path) == {"0": {"score": 50}} and not page.inner_text("#problem")
    slider.scroll_into_view_if_needed()
    box, finger = slider.bounding_box(), page.context.new_cdp_session(page)
    scrolled = page.evaluate("scrollY")
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        point = {"x": box["x"] + 0.87 * box["width"] + step, "y": box["y"] + 20 + 12 * step}
        points = [] if kind == "touchEnd" else [point]
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => scrollY < {scrolled}")
    assert slider.input_value() == "50" and answers_in(page, tmp_path) == {"0": {"score": 50}}


def test_typed_text_is_kept_across_tabs_and_saved_unfinished(study, page, tmp_path):
    folder, context = study("translation"), page.context.browser.new_context()
    first, second = context.new_page(), context.new_page()
    begin(first, folder)
    second.goto(first.url)
    first.keyboard.type(text := "2 Leute stehen lange vor dem Haus.")
    first.click("#next")
    assert "Say whether" in first.inner_text("#problem")
    second.wait_for_function(f"() => document.querySelector('textarea').value === '{text}'")
    early = saved(first, tmp_path / "early.json")
    second.get_by_label("Yes").check()
    second.click("#next")
    second.keyboard.type("Ein Hund")
    late = saved(second, tmp_path / "late.json")
    assert analysed(folder, early, "--write-reference", tmp_path / "ref")["needed"] == 0
    assert lines_of(tmp_path / "ref") == [text]
    found = analysed(folder, late, early)
    assert (found["sentences"], found["needed"], found["share_needed"]) == (2, 1, 1)


def test_a_capital_is_an_edit_and_the_reference_takes_the_edit(study, page, tmp_path):
    drafts = write(tmp_path / "drafts", *["das essen"] * 7)
    flags = ("--sentences", 1, "--raters", 2, "--answers-per-item", 2)
    folder = study("post-editing", "--translations", drafts, *flags)
    begin(page, folder)
    page.click("#next")
    saved(page, tmp_path / "answers/1.json")
    begin(page, folder, 2)
    retype(page, "textarea", "das Essen")
    page.click("#next")
    assert "Tick a reason" in page.inner_text("#problem")
    saved(page, tmp_path / "answers/2.json")
    found = analysed(folder, tmp_path / "answers", "--write-reference", tmp_path / "ref")
    assert (found["edited"], found["ter"]) == (1, 0.5)
    assert lines_of(tmp_path / "ref") == ["das Essen"]


def test_new_instructions_start_afresh_and_so_can_a_rater(study, outputs, page, tmp_path):
    flags = ("--baseline", *outputs, "--sentences", 1)
    begin(page, study("pairwise", *flags))
    for key in ("1", "Enter"):
        page.keyboard.press(key)
    page.click("#restart")
    page.click("#erase")
    assert page.inner_text("#progress") == "0 of 1 answered"
    page.click("#start")
    texts = write(tmp_path / "texts.json", {"lang": "he", "instructions": "שלום"})
    folder = study("pairwise", *flags, "--instructions", texts, name="again")
    page.goto((folder / "forms/rater-001.html").as_uri())
    assert page.is_visible("#start") and page.get_attribute("html", "dir") == "rtl"
