"""In the forms, an answer changes only by a deliberate act on an item that the person can see.

The page's clock stands still, so two acts are a double one unless ``pause`` is between them.
"""

import json

import pytest
from PIL import Image

from fairseq_mmt.cli.main import main
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.research.studies.designs import Item
from fairseq_mmt.research.studies.forms import Plan, write_study
from fairseq_mmt.research.studies.material import Material
from tests.helpers.files import lines_of, write
from tests.helpers.key_presses import retype

PHONE = {"viewport": {"width": 360, "height": 560}, "has_touch": True, "is_mobile": True}
SENTENCE = 'Ein Mann mit einem "roten" Hut steht vor einem Haus.'


def make_study(folder, kind, raters=1, count=8, draft=SENTENCE):
    Image.new("RGB", (400, 300), "teal").save(folder / "a.png")
    lines, sources = range(1, count + 1), ["A man in a red hat stands in front of a house."] * count
    pictures = ["a.png"] * count, [None] * count
    material = Material("", "de", *pictures, lines, count, sources, SplitPhotos([folder]))
    shown = {"source": sources[0], "text": "" if kind == "translation" else draft}
    shown = {"rating": {"text": SENTENCE}, "pairwise": {"texts": [SENTENCE, "Hut"]}}.get(
        kind, shown
    )
    items = [Item(at, shown, {}) for at in range(count)]
    controls = [Item(0, shown, {"control": 1})] * (kind == "rating")
    write_study(Plan(kind, folder / kind, raters, raters, 1), material, items, controls)
    return folder / kind


class Form:
    def __init__(self, page, study):
        self.page = page
        page.goto((study / "forms/rater-001.html").as_uri())
        self.press("Enter")

    def pause(self):
        self.page.clock.run_for(2000)

    def press(self, *keys):
        self.pause()
        for key in keys:
            self.page.keyboard.press(key)
            self.pause()

    def tap(self, selector, then=()):
        """``then`` are more taps in the same instant, each that far from the first."""
        self.page.locator(selector).scroll_into_view_if_needed()
        box = self.page.locator(selector).bounding_box()
        for across, down in ((0, 0), *then):
            self.page.touchscreen.tap(box["x"] + 20 + across, box["y"] + box["height"] / 2 + down)
        self.pause()

    def answers(self, field):
        stored = json.loads(self.page.evaluate("Object.values(localStorage)[0]"))["answers"]
        return {int(number): answer[field] for number, answer in stored.items()}

    def shows(self, selector):
        """Whether all of it is on the screen, with nothing over it."""
        return self.page.locator(selector).evaluate(
            """node => {
                const {left, right, top, bottom} = node.getBoundingClientRect();
                return [top + 2, bottom - 2].every(y =>
                    node.contains(document.elementFromPoint((left + right) / 2, y)));
            }"""
        )

    def scroll_to(self, top):
        script = "top => new Promise(done => { onscroll = done; scrollTo(0, top); })"
        self.page.evaluate(f"top => ({script})(top).then(() => null)", top)


def forms_on(page, folder):
    """``form(kind)`` opens one afresh. They share a page, which is slow to start."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)

    def form(kind, width=None, height=None, draft=None):
        if page.url != "about:blank":
            page.evaluate("localStorage.clear()")
        if width:
            page.set_viewport_size({"width": width, "height": height})
        if draft:
            (folder / "drafted").mkdir()
            return Form(page, make_study(folder / "drafted", kind, draft=draft))
        return Form(page, folder / kind if (folder / kind).exists() else make_study(folder, kind))

    return form


def test_by_touch(page, tmp_path):
    phone, faults = page.context.browser.new_page(**PHONE), []
    phone.on("pageerror", faults.append)
    form = forms_on(phone, tmp_path)
    for check in (
        a_second_tap_answers_nothing,
        start_over_waits,
        the_message_covers_nothing,
        the_box_shows_all_of_its_text,
    ):
        check(form)
    assert not faults


def a_second_tap_answers_nothing(form):
    direct = form("direct", 360, 800)
    everywhere = [(0, down) for down in range(0, -240, -30)]  # the slider is at one of them
    direct.tap("[type=range]")
    given = direct.answers("score")
    direct.tap("#next", then=everywhere)
    assert direct.answers("score") == given and direct.page.is_visible("#task-1")
    direct.tap("#next", then=everywhere)  # which is refused, and moves the page
    direct.tap("#back", then=[(60, down) for _, down in everywhere])
    assert direct.answers("score") == given and direct.page.is_visible("#task-0")
    editing = form("post-editing")
    editing.tap("#next", then=[(0, 0)])
    assert list(editing.answers("text")) == [0]


def start_over_waits(form):
    pairwise = form("pairwise")
    pairwise.tap(".option >> nth=0")
    pairwise.tap("#back")
    around = [(across, down) for across in (0, 130, 260) for down in (0, 25, 50)]
    pairwise.tap("#restart", then=around)
    assert pairwise.answers("choice") == {0: "first"}
    pairwise.tap("#erase")
    assert pairwise.answers("choice") == {}


def the_message_covers_nothing(form):
    for kind, field in (
        ("rating", ".scale"),
        ("direct", "[type=range]"),
        ("translation", "textarea"),
    ):
        refused = form(kind, 320, 440)
        refused.tap("#next")
        assert refused.shows("#problem") and refused.shows(f"#task-0 {field}"), kind


def the_box_shows_all_of_its_text(form):
    editing = form("post-editing", 360, 640, draft=" ".join([SENTENCE] * 4))
    box, hidden_height = (
        editing.page.locator("textarea"),
        "box => box.scrollHeight - box.clientHeight",
    )
    assert box.evaluate(hidden_height) == 0
    editing.tap("textarea")
    editing.press("Control+End")
    editing.page.keyboard.type(" Donaudampfschifffahrtsgesellschaftskapitänsmütze\n\n")
    editing.page.set_viewport_size({"width": 300, "height": 640})
    assert box.evaluate(hidden_height) == 0 and box.input_value().endswith("mütze\n\n")


def test_by_keyboard(page, tmp_path):
    form = forms_on(page, tmp_path)
    for check in (
        a_second_press_answers_nothing,
        a_digit_answers_the_card_with_the_focus,
        keys_that_scroll_answer_nothing,
        what_is_out_of_sight_is_shown_first,
        no_typed_key_is_taken_for_a_slip,
        a_short_text_is_asked_about,
    ):
        check(form)


def a_second_press_answers_nothing(form):
    editing = form("post-editing")
    for key in ("Enter", "Enter", "Control+Enter"):
        editing.page.keyboard.press(key)
    assert list(editing.answers("text")) == [0]
    editing.press("Enter")
    assert list(editing.answers("text")) == [0, 1]
    rating = form("rating")
    rating.page.keyboard.type("55")
    assert rating.answers("rating") == {0: 5}
    rating.pause()
    rating.page.click("#back")
    rating.page.focus("#restart")
    rating.page.keyboard.press("Enter")
    rating.press("Enter")
    assert rating.answers("rating") == {0: 5} and rating.page.is_visible("#restart")


def a_digit_answers_the_card_with_the_focus(form):
    rating = form("rating")
    rating.press("1", "2", "3", "Shift+Tab")
    assert rating.shows("#task-2 img") and rating.shows("#task-2 .scale")
    rating.press("7")
    assert rating.answers("rating") == {0: 1, 1: 2, 2: 7}
    rating.scroll_to(0)
    rating.press("4", "5")  # a correction of the first card, and then the next that is open
    assert rating.answers("rating") == {0: 4, 1: 2, 2: 7, 3: 5}


def keys_that_scroll_answer_nothing(form):
    keys = ["ArrowDown", "ArrowUp", "ArrowUp", "PageDown", "PageUp", "End", "Home", "Space"]
    for kind, field, answering, expected in (
        ("rating", "rating", ["3", "Shift+Tab"], 3),
        ("pairwise", "choice", ["1"], "first"),
        ("direct", "score", ["Shift+ArrowRight", "ArrowLeft"], 59),
    ):
        scrolled = form(kind)
        scrolled.press(*answering, *keys)
        assert scrolled.answers(field) == {0: expected}, kind
    scrolled.page.click("[type=range]")
    scrolled.press(*keys, "Tab", *keys[:5])
    assert scrolled.answers("score") == {0: 50}


def what_is_out_of_sight_is_shown_first(form):
    for kind, field, key in (
        ("post-editing", "text", "Enter"),
        ("rating", "rating", "3"),
        ("direct", "score", "ArrowRight"),
    ):
        hidden = form(kind, 700, 260)
        hidden.press(key)
        assert not hidden.answers(field) and hidden.shows("#task-0 .fields"), kind
        hidden.press(key)
        assert list(hidden.answers(field)) == [0], kind


def no_typed_key_is_taken_for_a_slip(form):
    for kind in ("translation", "post-editing"):
        writing = form(kind, 900, 900)
        retype(writing.page, "textarea", "")
        writing.press("Control+Enter")
        assert "is empty" in writing.page.inner_text("#problem")
        writing.page.keyboard.type("11 Aale")
        assert writing.answers("text") == {0: "11 Aale"}, kind
        for key in ["Backspace"] * 7 + ["2"] * 2:
            writing.page.keyboard.press(key)
        assert writing.answers("text") == {0: "22"}, kind


def a_short_text_is_asked_about(form):
    for kind, fragment in (("translation", "Ein Mann mit"), ("post-editing", SENTENCE[:-6])):
        writing = form(kind)
        retype(writing.page, "textarea", fragment)
        writing.press("Tab", "1", "Enter")
        assert "whole sentence" in writing.page.inner_text("#problem"), kind
        assert writing.answers("whole") == {0: False}
        writing.press("Tab", "Space")
        assert writing.answers("whole") == {0: True}
        writing.press("Shift+Tab", "End", "Backspace", "Control+Enter")  # so it is asked again
        assert writing.page.is_visible("#task-0")
        writing.press("Tab", "Space", "Enter")
        assert writing.page.is_visible("#task-1"), kind
    writing = form("translation")
    writing.page.keyboard.type("红帽男子站在房前。")
    writing.press("Tab", "1", "Enter")
    assert writing.page.is_visible("#task-1")


@pytest.fixture
def analysed(tmp_path, capsys):
    def run(kind, *answers):
        """Each answer is one rater's, to a study's only sentence."""
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        study = make_study(folder, kind, raters=len(answers), count=1)
        saved = {"format_version": 1, "revision": 1}
        saved["study"] = json.loads((study / "key.json").read_text())["study"]
        for number, answer in enumerate(answers, 1):
            own = {"rater": f"rater-{number:03}", "answers": {"0": answer}}
            write(study / f"{number}.json", saved | own)
        assert main(["study", "analyse", str(study), "--write-reference", str(folder / "ref")]) == 0
        printed = capsys.readouterr()
        return (printed.out + printed.err).splitlines(), "".join(lines_of(folder / "ref"))

    return run


def edit(text, *categories):
    return {"text": text, "categories": categories}


def figures(lines):
    return next(line for line in lines if line.strip()[0].isdigit()).split()


def test_the_reference_takes_a_whole_text_before_a_fragment(analysed):
    whole, fragment = SENTENCE.replace("Hut", "Helm"), SENTENCE[:12]
    unfinished = edit(whole + " Er")
    assert analysed("post-editing", edit(fragment), unfinished, edit(whole, "lexical"))[1] == whole
    assert analysed("post-editing", edit(fragment), edit(SENTENCE))[1] == SENTENCE
    assert analysed("post-editing", edit(SENTENCE), edit("Ein Mann.", "lexical"))[1] == "Ein Mann."
    assert analysed("translation", {"text": fragment}, {"text": whole, "needed": False})[1] == whole


def test_a_fragment_is_named_and_goes_into_no_reference_unless_its_rater_vouches(analysed):
    for answer in (
        {"text": "Ein Mann", "needed": True, "whole": False},
        {"text": "Ein Mann", "needed": True},  # from a form that did not ask
        {"text": SENTENCE[:-9]},
    ):
        said, reference = analysed("translation", answer)
        assert not reference and "broken off: 1 of the lines (1)" in said[-1]
    vouched = {"text": "Ein Mann", "needed": True, "whole": True}
    assert analysed("translation", vouched)[1] == "Ein Mann"
    said, reference = analysed("post-editing", edit("Ein Mann mit", "lexical"), edit(SENTENCE))
    assert reference == SENTENCE and figures(said)[:2] == ["1", "0"]
    assert "Texts that were broken off, and are left out: 1." in said


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [('"roten"', "„roten“", 2), ("Ein Mann", "Ein\u00a0Mann", 1), ("Haus.", "Haus\u202f.", 1)],
)
def test_an_edit_of_typography_counts_and_is_written_as_it_is(analysed, old, new, edits):
    text = SENTENCE.replace(old, new)
    table, reference = analysed("post-editing", edit(SENTENCE), edit(f" {text}\n", "inaccurate"))
    assert reference == text
    assert (figures(table)[1], figures(table)[-1]) == ("1", f"{edits / 13:.3f}")


def test_the_share_that_needed_the_picture_follows_from_its_table(analysed):
    answers = [{"text": "a", "needed": True}, {"text": "b", "needed": False}, {"text": "c"}]
    assert figures(analysed("translation", *answers)[0]) == ["3", "2", "1", "50.0"]
