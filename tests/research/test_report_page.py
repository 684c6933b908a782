"""The report's page in headless Chromium, drawn from made-up findings."""

import pytest
from PIL import Image

from fairseq_mmt.common.pages import html_page, picture_url
from tests.helpers.key_presses import choose_next, retype

NAMES = ["runs/multi30k/en-de/text_only/seed-1", "runs/multi30k/en-de/sup_coattention_big/seed-1"]
WORDS = ("a man in a red hat stands by the old house " * 3).split()


def write_page(path):
    regions = [
        {"box": [5, 2 + 4 * at, 30, 6 + 4 * at], "label": "thing", "tokens": [at]}
        for at in range(20)
    ]
    sentence = {"words": WORDS, "image": "a.png", "size": [300, 400], "regions": regions}
    sentence |= {"photo": picture_url(Image.new("RGB", (30, 40), "teal"), 40), "ambiguous": []}
    sentence |= {"outputs": [["ein", "hut"], ["eine", "mütze"]]}
    sentence |= {"weights": [None, [[15] * len(regions)] * len(WORDS)]}
    sentences = [
        {**sentence, "line": line, "reference": "ein hund" if line % 2 else "eine katze"}
        for line in range(1, 62)
    ]
    metrics = ["bleu", "chrf", "ter", "meteor", "lta", "sense_right"]
    scores = [[name, *["37.52 ± 0.31 [35.9, 39.1]"] * len(metrics)] for name in NAMES]
    probes = [[name, "uses the picture", "1.2, p < 0.001", "2.1 ± 0.2", "61.0%"] for name in NAMES]
    probed = ["system", "verdict", "drop in log-probability", "drop in BLEU", "grounding"]
    data = {"title": "en to de", "systems": NAMES, "runs": [1, 1], "langs": ["en", "de"]}
    data |= {"scores": {"header": ["system", *metrics], "rows": scores, "notes": []}, "best": []}
    data |= {"probes": {"header": probed, "rows": probes, "notes": []}, "metrics": metrics}
    data |= {"sentences": sentences, "sentence_count": 61, "has_list": False}
    path.write_text(
        html_page("", "fairseq_mmt.research.evaluation.report", "report", data), "utf-8"
    )
    return path.as_uri()


# Whether the middle of the node is on the screen, with nothing but its own picture's boxes over it.
IS_SHOWN = """node => {
    const {left, right, top, bottom} = node.getBoundingClientRect();
    const found = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return (node.closest("figure") ?? node).contains(found);
}"""


def test_the_page_at_two_widths_and_on_paper(page, tmp_path):
    address = write_page(tmp_path / "report.html")
    for width in (1100, 360):
        page.set_viewport_size({"width": width, "height": 560})
        for check in (tab_shows_what_it_lights, going_to_a_line, typing_moves_nothing, menus):
            page.goto("about:blank")
            page.goto(address)
            check(page)
    explained = " ".join(page.locator(".explained").all_inner_texts())
    for term in ("p:", "[a, b]:", "log-probability:", "nats", "grounding:", "head word", "∅"):
        assert term in explained
    nothing_is_cut_off_on_paper(page)


def tab_shows_what_it_lights(page):
    page.locator("#line-2 summary").click()
    page.locator("#line-2 .weights").wait_for()
    page.mouse.move(0, 0)
    for start, key in (
        ("#line-3 .linked >> nth=1", "Shift+Tab"),
        ("#line-2 summary", "Tab"),
        ("#line-3 .linked >> nth=0", "Shift+Tab"),
        ("#line-5 summary", "Tab"),
    ):
        page.focus(start)
        page.keyboard.press(key)
        assert page.locator(".lit").evaluate(IS_SHOWN), (start, key)
        assert page.locator(":focus").evaluate(IS_SHOWN), (start, key)


def going_to_a_line(page):
    retype(page, "#search", "hund")
    retype(page, "#line", "46")
    for again in (lambda: page.press("#line", "Enter"),) * 2 + (page.reload,):
        page.evaluate("scrollTo(0, 0)")
        again()
        assert page.locator("#line-46 dd").first.evaluate(IS_SHOWN)
        assert page.input_value("#search") == "hund" and "line=46" in page.url
    assert not page.locator("#line-44").count()
    page.click("#previous-below")
    assert page.inner_text("#count") == "1 to 20 of 31" and "line=" not in page.url
    assert page.locator("#line-1 img").evaluate(IS_SHOWN)


def typing_moves_nothing(page):
    for below in (-100, 2000):
        retype(page, "#search", "")
        page.evaluate(f"document.querySelector('section').scrollIntoView(); scrollBy(0, {below})")
        page.locator("#search").blur()
        page.focus("#search")
        place = page.locator("#search").bounding_box()
        for letter in "hunde":
            page.keyboard.press(letter)
            assert page.locator("#search").bounding_box() == pytest.approx(place, abs=1)


def menus(page):
    choose_next(page, "#base")
    needed = page.locator("#base").evaluate(
        """menu => {
            const pen = document.createElement("canvas").getContext("2d");
            pen.font = getComputedStyle(menu).font;
            return pen.measureText(menu.selectedOptions[0].text).width;
        }"""
    )
    box = page.locator("#base").bounding_box()
    assert box["width"] > needed or box["height"] > 48  # on one line, or on several
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def nothing_is_cut_off_on_paper(page):
    page.locator("#line-1 summary").click()
    page.locator("#line-1 .weights").wait_for()
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    for table in page.locator("table").all():
        assert table.evaluate("table => table.getBoundingClientRect().right") <= 718
