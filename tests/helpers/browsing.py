"""Works the pages of ``serve`` in headless Chromium, with the keys and the mouse alone."""

import shutil

import pytest

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=20_000)

# The page asks for news, and tries again, after a second or so.
HURRIED = """{
  const later = setTimeout;
  setTimeout = (work, ms, ...rest) => later(work, ms >= 1000 && ms < 2000 ? 200 : ms, ...rest);
}"""
CORNER = """async (image) => {
  await image.decode();
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(image, 0, 0);
  return [...pen.getImageData(0, 0, 1, 1).data];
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
    contexts, faults = [], []

    def new_context():
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(20_000)
        context.add_init_script(HURRIED)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("dialog", faults.append)
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        return context

    def opened(url, in_another_browser=False):
        if in_another_browser or not contexts:
            contexts.append(new_context())
        page = contexts[-1].new_page()
        page.on("filechooser", lambda _: None)  # a listener takes a moment to be in force
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


def row(page, caption):
    return page.get_by_role("listitem", name=caption, exact=True)


def box(page, caption):
    return row(page, caption).get_by_role("textbox")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def retype(field, text):
    """Clicks into the box, selects its text and types over it."""
    field.click()
    press(field.page, "Control+a")
    field.page.keyboard.type(text)


def choose(page, key, paths):
    """Opens the browser's own dialog for files with this key."""
    with page.expect_file_chooser() as chooser:
        press(page, key)
    chooser.value.set_files(paths)


def drop(page, *paths):
    mouse = page.context.new_cdp_session(page)
    data = {"items": [], "dragOperationsMask": 1, "files": [*map(str, paths)]}
    for kind in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def saved(page):
    expect(page.locator("#review-saved")).to_have_text("All edits saved")


def downloaded(page):
    """The lines of the result, by the keys for it."""
    with page.expect_download() as download:
        press(page, "Escape", "d", "Enter")
    return download.value.path().read_text("utf-8-sig").splitlines()


def is_blue(image):
    """Whether its corner is."""
    return image.evaluate(CORNER)[2] > 200
