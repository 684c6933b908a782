"""The page in Chromium, against ``serve`` with a translator that a test can hold up or break."""

# ruff: noqa: F811

import shutil
from urllib.parse import urlsplit

from fairseq_mmt.common.errors import SetupError
from tests.helpers.browsing import (  # noqa: F401
    box,
    browser,
    choose,
    drop,
    expect,
    is_blue,
    press,
    retype,
    row,
    saved,
    tab,
)
from tests.helpers.served import SEAL, WAX, client, killed_after, running, shared, shouter  # noqa: F401

HOSTILE = "<img src=x onerror=alert(1)><b>x</b>"
TABLE = f"sentence,image\na dog,\na seal,seal.png\nodd seal,wax.png\nfail,\n{HOSTILE},\n"
FILES = {"a.csv": TABLE, "seal.png": SEAL, "wax.png": WAX}
KEYS_OF_CONTROLS = """() => [...document.querySelectorAll("a, button, input, summary")]
  .filter((node) => !node.closest("dialog, #shelf-list, #try-form") && !node.matches(".sense"))
  .map((node) => [node.ariaKeyShortcuts, node.outerHTML])"""


def test_try_keeps_markup_as_text_and_names_no_flag(client, shouter, tab):
    page = tab(client.url)
    retype(page.get_by_label("Caption", exact=True), "a <b> seal")
    drop(page, SEAL)
    expect(page.locator("#try-text")).to_have_text("A <b> Robbe")
    expect(page.get_by_text("Without the picture: A <b> Siegel")).to_be_visible()
    shouter.fault = SetupError("the server took over 5 seconds. Raise --server-timeout.")
    page.get_by_role("button", name="Translate").click()
    expect(page.locator("#try-error")).to_have_text(
        "The server took over 5 seconds. The server's terminal says more."
    )


def test_a_folder_fills_in_is_reviewed_by_keyboard_and_downloaded(client, shouter, tab, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "a.csv").write_text(TABLE)
    for picture in (SEAL, WAX):
        shutil.copy(picture, folder)
    shouter.hold()
    page = tab(f"{client.url}/#review")
    expect(page.locator("#shelf")).to_be_visible()
    choose(page, "f", folder)
    expect(page.get_by_text("0 of 5 translated")).to_be_visible()
    shouter.release()
    captions = page.locator(".caption")
    expect(captions).to_have_text(["fail", "odd seal", "a seal", "a dog", HOSTILE])
    expect(page.get_by_text("0 of 5 accepted")).to_be_visible()
    assert [*map(is_blue, page.locator(".thumb img[src]").all())] == [False, True]
    assert not page.locator("#rows b").count()
    press(page, "e", "Enter", "N", "o", "Enter", "Enter", "Escape", "s")
    expect(page.get_by_role("button", name="Dichtung")).to_be_visible()
    press(page, "ArrowDown", "ArrowDown", "ArrowDown", "Enter")
    expect(box(page, "a seal")).to_have_value("A Dichtung")
    press(page, "j", "a", "a", "j", "a", "5")
    expect(captions).to_have_text(["odd seal", "fail", HOSTILE])
    press(page, "1", "/", *"dicht")
    expect(captions).to_have_text(["a seal"])
    with page.expect_download() as download:
        press(page, "Enter", "d", "Enter")
    assert download.value.suggested_filename == "a.de.csv"
    assert download.value.path().read_text("utf-8-sig").splitlines()[1:5] == [
        "a dog,,A DOG,,",
        "a seal,seal.png,A Dichtung,,",
        "odd seal,wax.png,ODD Siegel,,",
        "fail,,No,,",
    ]
    page.get_by_role("link", name="Review").click()
    (folder / "a.csv").write_text("sentence,image\nnew,\na seal,seal.png\n")
    expect(page.locator("#shelf")).to_be_visible()
    drop(page, folder)
    page.get_by_role("button", name="Go on with it").click()
    expect(box(page, "a seal")).to_have_value("A Dichtung")
    expect(page.get_by_text("Set aside: 3 edits")).to_be_visible()
    press(page, "x")
    expect(page.get_by_text("ODD Siegel")).to_be_visible()


def test_a_correction_becomes_a_glossary_entry(client, tab):
    review = client.review(FILES)
    review.rows()
    page = tab(review.url)
    retype(box(page, "a seal"), "EINE Kegelrobbe")
    row(page, "a seal").get_by_role("button", name="Add term").click()
    expect(page.get_by_label("Word or phrase")).to_have_value("seal")
    page.keyboard.press("Enter")
    expect(box(page, "odd seal")).to_have_value("ODD Kegelrobbe")
    row(page, "a seal").get_by_role("button", name="Undo edit").click()
    expect(box(page, "a seal")).to_have_value("A Kegelrobbe")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(box(page, "a seal")).to_have_value("EINE Kegelrobbe")


def test_two_tabs_see_each_other_and_a_clash_loses_neither_text(client, tab):
    review = client.review(FILES)
    review.rows()
    first, second = tab(review.url), tab(review.url, in_another_browser=True)
    retype(box(first, "a dog"), "one")
    expect(box(second, "a dog")).to_have_value("one")
    second.route("**/rows/*", lambda route: route.abort())
    retype(box(second, "a dog"), "two")
    retype(box(first, "a dog"), "three")
    saved(first)
    second.unroute_all()
    expect(row(second, "a dog").get_by_role("alert")).to_contain_text("three")
    second.reload()
    expect(box(second, "a dog")).to_have_value("two")
    box(second, "a dog").click()
    press(second, "Escape", "m")
    expect(box(first, "a dog")).to_have_value("two")


def test_edits_survive_a_killed_server_and_a_closed_tab(tab, tmp_path, shouter):
    with killed_after(tmp_path, "--port", 0) as client:
        review = client.review(FILES)
        review.rows()
        page = tab(review.url)
        retype(box(page, "a dog"), "before")
        saved(page)
    retype(box(page, "a seal"), "meanwhile")
    expect(page.get_by_text("1 edit not on disk yet")).to_be_visible()
    page.close()
    with running(tmp_path, shouter, "--port", urlsplit(client.url).port):
        # The closing tab's last try may still reach this server, so the second row can be either.
        assert review.texts()[0] == "before"
        page = tab(review.url)
        expect(box(page, "a seal")).to_have_value("meanwhile")
        saved(page)
        assert review.texts()[:2] == ["before", "meanwhile"]


def test_rows_hold_still_under_a_person_and_keys_cross_pages(client, shouter, tab):
    shouter.hold()
    review = client.review({"a.txt": "".join(f"row {at}\n" for at in range(60)) + "odd\n"})
    page = tab(review.url)
    retype(box(page, "row 49"), "mine")
    shouter.release()
    expect(page.get_by_text("0 of 61 accepted")).to_be_visible()
    expect(page.locator(".row")).to_have_count(50)
    expect(box(page, "row 49")).to_have_value("mine")
    page.keyboard.press("Enter")
    expect(box(page, "odd")).to_be_focused()  # the first of those that were not yet seen
    press(page, "Escape", "r")
    expect(page.locator(".caption").first).to_have_text("odd")
    press(page, "n")
    expect(page.locator("#page-place")).to_have_text("51–61 of 61")
    press(page, "b")
    expect(page.locator("#page-place")).to_have_text("1–50 of 61")


def test_a_pointer_holds_no_row_and_a_held_list_hides_none(client, shouter, tab):
    shouter.hold()
    lines = "one\ntwo\nodd 1\n"
    review = client.review({"a.txt": lines})
    page = tab(review.url)
    captions = page.locator(".caption")
    row(page, "two").hover()
    shouter.release()
    expect(captions).to_have_text(["odd 1", "one", "two"])
    box(page, "one").click()
    review.upload({"a.txt": f"{lines}odd 2\nnew\n"})
    expect(captions).to_have_text(["odd 1", "one", "two", "odd 2", "new"])
    expect(page.get_by_text("1 row to check further down")).to_be_visible()
    press(page, "Escape", "2", "e")
    review.upload({"a.txt": f"{lines}odd 2\nnew\nodd 3\n"})
    expect(captions).to_have_text(["odd 1", "odd 2", "odd 3"])
    expect(box(page, "odd 1")).to_be_focused()


def test_every_action_has_a_key_that_is_listed(client, shouter, tab):
    shouter.fault = SetupError("the model is gone. Check --text-model.")
    page = tab(client.review(FILES).url)
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("--text-model")
    listed = {*page.locator("kbd").all_text_contents(), *"234"}
    assert [html for key, html in page.evaluate(KEYS_OF_CONTROLS) if key not in listed] == []
    shouter.fault = None
    press(page, "y")
    expect(page.get_by_text("0 of 5 accepted")).to_be_visible()
    press(page, "j", "j")
    for key, title in (("?", "Keys"), ("f", "Files"), ("g", "Glossary"), ("p", "The picture")):
        press(page, key)
        expect(page.get_by_role("dialog", name=title)).to_be_visible()
        press(page, "Escape")
    press(page, "l")
    expect(page.get_by_role("link", name="a.csv")).to_be_visible()
    press(page, "j", "Delete", "Tab", "Enter")
    expect(page.get_by_role("link", name="a.csv")).to_be_hidden()


def test_it_fits_a_phone_and_every_control_has_a_name(client, tab):
    review = client.review({**FILES, "a.csv": TABLE + "long" * 80 + ",\n"})
    review.rows()
    page = tab(client.url)
    page.set_viewport_size({"width": 340, "height": 700})
    tree = page.context.new_cdp_session(page)
    for place, shown in (("#try", "#try"), ("#review", "#shelf-list"), (review.url, "#rows")):
        page.evaluate("(place) => location.assign(place)", place)
        expect(page.locator(shown)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        roles = ("button", "textbox", "searchbox", "link", "progressbar", "image")
        nodes = tree.send("Accessibility.getFullAXTree")["nodes"]
        names = [node["name"]["value"] for node in nodes if node["role"]["value"] in roles]
        assert names and all(names)


def test_the_page_asks_for_the_key(tab, tmp_path, shouter, monkeypatch):
    monkeypatch.setenv("MMT_SERVE_KEY", key := "sixteen-or-more-letters")
    (tmp_path / "a.csv").write_text(f"sentence,image\na seal,{SEAL}\n")
    with running(tmp_path, shouter, "--input", tmp_path / "a.csv") as client:
        page = tab(f"{client.url}/#review")
        field = page.get_by_label("Key", exact=True)
        retype(field, "wrong")
        field.press("Enter")
        expect(page.get_by_text("The key is wrong")).to_be_visible()
        retype(field, key)
        field.press("Enter")
        page.get_by_role("link", name="a.csv").click()
        assert is_blue(page.locator(".thumb img[src]"))
        assert key not in str(page.context.cookies())
