"""The page in headless Chromium, against the real server."""

# ruff: noqa: F811

import shutil
from urllib.parse import urlsplit

import pytest
from served import SEAL, WAX, client, data_url, killed_after, running, shared, shouter, until  # noqa: F401

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=20_000)

HOSTILE = "<img src=x onerror=alert(1)><b>x</b>"
TABLE = f"sentence,image\na dog,\na seal,seal.png\nodd seal,wax.png\nfail,\n{HOSTILE},\n"
FILES = {"a.csv": TABLE, "seal.png": SEAL, "wax.png": WAX}
HAND_OVER = """([kind, url]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(url.split(",")[1]), (c) => c.charCodeAt(0))], "a"));
  const parts = { clipboardData: data, dataTransfer: data, bubbles: true };
  document.body.dispatchEvent(new (kind == "drop" ? DragEvent : ClipboardEvent)(kind, parts));
}"""
# The page asks for news, and tries again, after a second or so.
HURRIED = """{
  const later = setTimeout;
  setTimeout = (work, ms, ...rest) => later(work, ms >= 1000 && ms < 2000 ? 200 : ms, ...rest);
}"""
IS_SKY = """async (image) => {
  await image.decode();
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(image, 0, 0);
  return pen.getImageData(0, 0, 1, 1).data[2] > 200;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """Opens an address. A script error, or a request to another machine, fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(20_000)
    context.add_init_script(HURRIED)
    context.on("weberror", lambda each: faults.append(each.error))
    context.on("dialog", faults.append)
    context.on("request", lambda each: "//127.0.0.1:" in each.url or faults.append(each.url))
    context.on("console", lambda each: "Security Policy" in each.text and faults.append(each.text))

    def opened(url):
        page = context.new_page()
        page.goto(url)
        return page

    yield opened
    context.close()
    assert not faults


def row(page, caption):
    return page.get_by_role("listitem", name=caption, exact=True)


def box(page, caption):
    return row(page, caption).get_by_role("textbox")


def saved(page):
    expect(page.locator("#review-saved")).to_have_text("All edits saved")


def test_try_shows_what_the_picture_changed_and_takes_another_sense(client, tab):
    page = tab(client.url)
    text = page.locator("#try-text")
    page.get_by_label("Caption", exact=True).fill("a <b> seal")
    page.evaluate(HAND_OVER, ["drop", data_url(SEAL)])
    expect(text).to_have_text("A <b> Robbe")
    expect(text.locator("mark")).to_have_text("Robbe")
    expect(page.get_by_text("Without the picture: A <b> Siegel")).to_be_visible()
    page.get_by_role("button", name="Dichtung a gasket").click()
    expect(text).to_have_text("A <b> Dichtung")
    expect(page.get_by_role("button", name="Dichtung", pressed=True)).to_be_focused()
    page.evaluate(HAND_OVER, ["paste", data_url(WAX)])
    expect(text).to_have_text("A <b> Siegel")
    assert not page.get_by_alt_text("Your photograph").evaluate(IS_SKY)
    page.get_by_label("Photograph", exact=True).set_input_files(__file__)
    expect(page.locator("#try-error")).to_contain_text("does not decode")
    expect(text).to_be_empty()


def test_a_folder_fills_in_is_reviewed_by_keyboard_and_downloaded(client, shouter, tab, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "a.csv").write_text(TABLE)
    for picture in (SEAL, WAX):
        shutil.copy(picture, folder)
    shouter.hold()
    page = tab(f"{client.url}/#review")
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.get_by_text("0 of 5 translated")).to_be_visible()
    shouter.release()
    captions = page.locator(".caption")
    expect(captions).to_have_text(["fail", "odd seal", "a seal", "a dog", HOSTILE])
    expect(page.get_by_text("0 of 5 accepted")).to_be_visible()
    assert [each.evaluate(IS_SKY) for each in page.locator(".thumb img[src]").all()] == [
        False,
        True,
    ]
    assert not page.locator("#rows b").count()

    def keys(*presses):
        for each in presses:
            page.keyboard.press(each)

    keys("e", "Enter", "N", "o", "Enter", "Enter", "Escape", "s")
    page.get_by_role("button", name="Dichtung").press("Enter")
    expect(box(page, "a seal")).to_have_value("A Dichtung")
    keys("j", "a", "a", "j", "a", "5")
    expect(captions).to_have_text(["odd seal", "fail", HOSTILE])
    keys("1", "/", *"dicht")
    expect(captions).to_have_text(["a seal"])
    with page.expect_download() as download:
        keys("Enter", "d", "Enter")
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
    mouse, data = page.context.new_cdp_session(page), {"items": [], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 300, "y": 300, "data": data | {"files": [str(folder)]}}
        mouse.send("Input.dispatchDragEvent", event)
    page.get_by_role("button", name="Go on with it").click()
    expect(box(page, "a seal")).to_have_value("A Dichtung")
    expect(page.get_by_text("Set aside: 3 edits")).to_be_visible()


def test_a_correction_becomes_a_glossary_entry(client, tab):
    review = client.review(FILES)
    review.rows()
    page = tab(review.url)
    box(page, "a seal").fill("EINE Kegelrobbe")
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
    first, second = tab(review.url), tab(review.url)
    box(first, "a dog").fill("one")
    expect(box(second, "a dog")).to_have_value("one")
    second.route("**/rows/*", lambda route: route.abort())
    box(second, "a dog").fill("two")
    box(first, "a dog").fill("three")
    saved(first)
    second.unroute_all()
    expect(row(second, "a dog").get_by_role("alert")).to_contain_text("three")
    second.reload()
    expect(box(second, "a dog")).to_have_value("two")
    second.get_by_role("button", name="Keep mine").click()
    expect(box(first, "a dog")).to_have_value("two")


def test_edits_survive_a_killed_server_and_a_closed_tab(tab, tmp_path, shouter):
    with killed_after(tmp_path, "--port", 0) as client:
        review = client.review(FILES)
        review.rows()
        page = tab(review.url)
        box(page, "a dog").fill("before")
        saved(page)
    box(page, "a seal").fill("meanwhile")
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
    box(page, "row 49").fill("mine")
    shouter.release()
    expect(page.get_by_text("0 of 61 accepted")).to_be_visible()
    expect(page.locator(".row")).to_have_count(50)
    expect(box(page, "row 49")).to_have_value("mine")
    page.keyboard.press("Enter")
    expect(box(page, "row 50")).to_be_focused()
    page.get_by_role("button", name="Sort again").click()
    expect(page.locator(".caption").first).to_have_text("odd")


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
        field.fill("wrong")
        field.press("Enter")
        expect(page.get_by_text("The key is wrong")).to_be_visible()
        field.fill(key)
        field.press("Enter")
        page.get_by_role("link", name="a.csv").click()
        assert page.locator(".thumb img[src]").evaluate(IS_SKY)
        assert key not in str(page.context.cookies())
