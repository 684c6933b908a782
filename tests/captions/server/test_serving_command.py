"""``fairseq-mmt serve`` as users start it and work its pages, with tiny but real models."""

# ruff: noqa: F811

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.helpers.browsing import (  # noqa: F401
    box,
    browser,
    choose,
    downloaded,
    drop,
    expect,
    is_blue,
    press,
    retype,
    row,
    saved,
    tab,
)
from tests.helpers.commands import mmt
from tests.helpers.places import RELEASED
from tests.helpers.ready_fixtures import Ready
from tests.helpers.served import Client, data_url, until
from tests.helpers.tiny_ready import save_ready

EXPORTED = RELEASED / "v2/exported"
SEAL, DOG, BOW = "We see the seal.", "We see the dog.", "We see the bow."
FLAG = re.compile(r"--[a-z]")
COPY_PICTURE = """async (url) => {
  const bytes = Uint8Array.from(atob(url.split(",")[1]), (letter) => letter.charCodeAt(0));
  const picture = new Blob([bytes], { type: "image/png" });
  await navigator.clipboard.write([new ClipboardItem({ "image/png": picture })]);
}"""


@contextmanager
def serving(workspace, *words, **variables):
    command = [Path(sys.executable).with_name("fairseq-mmt"), "serve", *words]
    command += ["--port", "0", "--workspace", workspace]
    environment = os.environ | variables
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stdout.readline())
            assert address, "the server did not start"
            yield Client(address[0])
        finally:
            server.kill()


@pytest.fixture(scope="module")
def parts(once):
    pytest.importorskip("en_core_web_md")
    return Ready(once("ready", save_ready), None)


@pytest.fixture(scope="module")
def shared_server(parts, tmp_path_factory):
    workspace, cache = tmp_path_factory.mktemp("workspace"), str(parts.folder / "cache")
    with serving(workspace, "en-de", *parts.flags, XDG_CACHE_HOME=cache) as client:
        client.translate(SEAL, image=data_url(parts.photo("Robbe")))  # which loads all models
        yield client


@pytest.fixture
def server(shared_server):
    yield shared_server
    for review in shared_server.send("GET", "/page/reviews").json():
        shared_server.send("DELETE", f"/page/reviews/{review['id']}")


def test_a_pair_is_served_with_the_flags_of_translate(server, parts):
    found = server.translate(SEAL, image=data_url(parts.photo("Robbe")))
    assert found["translatedText"] == "Wir sehen die Robbe."


def test_an_exported_model_is_served(tmp_path):
    with serving(tmp_path, EXPORTED) as client:
        found = client.translate("we see a cup .")
    assert found["translatedText"] == mmt("translate", EXPORTED, "we see a cup .").out.strip()


def test_a_caption_is_typed_and_another_sense_changes_each_repeat(server, parts, tab):
    page = tab(server.url)
    text, caption = page.locator("#try-text"), page.get_by_label("Caption", exact=True)
    retype(caption, f"{SEAL}x")
    press(page, "Backspace", "Shift+Enter")
    page.keyboard.type("They checked the seal.")
    expect(caption).to_have_value(f"{SEAL}\nThey checked the seal.")
    press(page, "Enter")
    expect(text).to_have_text("Wir sehen das Siegel. Sie prüften das Siegel.")
    press(page, "Escape")
    choose(page, "o", parts.photo("Robbe"))
    expect(text.locator("mark")).to_have_text(["Robbe", "Robbe"])
    expect(page.get_by_text("Without the picture: Wir sehen das Siegel.")).to_be_visible()
    expect(page.get_by_role("group", name="Senses of “seal”")).to_have_count(1)
    press(page, "s", "ArrowDown", "ArrowUp")
    expect(page.get_by_role("button", name="Robbe", pressed=True)).to_be_focused()
    page.get_by_role("button", name="Seehund").click()
    expect(text).to_have_text("Wir sehen den Seehund. Sie prüften den Seehund.")
    expect(page.get_by_role("button", name="Seehund", pressed=True)).to_be_focused()
    press(page, "c")
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").endswith("den Seehund.")

    page.evaluate(COPY_PICTURE, data_url(parts.photo("Siegel")))
    press(page, "Control+v")
    expect(text).to_contain_text("das Siegel")
    assert is_blue(page.get_by_alt_text("Your photograph"))
    drop(page, parts.photo("Robbe"))
    expect(text).to_contain_text("die Robbe")
    press(page, "x")
    expect(text).to_contain_text("das Siegel")
    drop(page, __file__)
    expect(page.locator("#try-error")).to_contain_text("does not decode")
    expect(text).to_be_empty()


def test_several_text_columns_are_picked_and_no_message_names_a_flag(server, parts, tab, tmp_path):
    (table := tmp_path / "a.csv").write_text(f"caption,alt,file\n{SEAL},{DOG},Robbe.png\n")
    page = tab(f"{server.url}/#review")
    expect(page.locator("#shelf")).to_be_visible()
    drop(page, table)
    dialog = page.get_by_role("dialog", name="Files and columns")
    expect(dialog).to_contain_text("may hold the captions")
    expect(page.locator("body")).not_to_contain_text(FLAG)
    expect(dialog.get_by_role("checkbox", name=f"alt {DOG}")).not_to_be_checked()
    press(page, "Tab", "Space", "Tab", "Space", "Enter")
    expect(box(page, DOG)).to_have_value("Wir sehen den Hund.")
    expect(page.locator("#review-notices")).to_contain_text("no photograph is used")
    expect(page.locator("body")).not_to_contain_text(FLAG)
    drop(page, parts.photo("Robbe"))
    expect(box(page, SEAL)).to_have_value("Wir sehen die Robbe.")


def test_what_is_dropped_later_is_what_is_reviewed(server, parts, tab, tmp_path):
    (pictures := tmp_path / "shop/img").mkdir(parents=True)
    header, shop = "sentence,image\n", pictures.parent
    (shop / "a.csv").write_text(f"{header}{SEAL},img/1.png\n{BOW},img/2.png\n")
    shutil.copy(parts.photo("Robbe"), pictures / "1.png")
    page = tab(f"{server.url}/#review")
    expect(page.locator("#shelf")).to_be_visible()
    choose(page, "f", shop)
    expect(box(page, SEAL)).to_have_value("Wir sehen die Robbe.")
    expect(row(page, BOW).get_by_role("button", name="No picture")).to_be_visible()

    drop(page, shutil.copy(parts.photo("Schleife"), pictures / "2.png"))
    expect(box(page, BOW)).to_have_value("Wir sehen die Schleife.")
    drop(page, shutil.copy(parts.photo("Siegel"), pictures / "1.png"))
    expect(box(page, SEAL)).to_have_value("Wir sehen das Siegel.")
    assert is_blue(row(page, SEAL).locator("img"))

    retype(box(page, SEAL), "Meins")
    (shop / "a.csv").rename(newer := shop / "b.csv")
    newer.write_text(f"{newer.read_text()}{DOG},\n")
    drop(page, newer)
    expect(box(page, DOG)).to_have_value("Wir sehen den Hund.")
    expect(page.locator("#toast")).to_contain_text("now read from shop/b.csv")
    expect(box(page, SEAL)).to_have_value("Meins")

    (pictures / "2.png").unlink()
    press(page, "Escape", "l")
    expect(page.locator("#shelf")).to_be_visible()
    drop(page, shop)
    page.get_by_role("button", name="Go on with it").click()
    expect(row(page, BOW).get_by_role("button", name="No picture")).to_be_visible()
    expect(page.locator("#toast")).to_contain_text("shop/a.csv, shop/img/2.png")
    expect(box(page, SEAL)).to_have_value("Meins")


@pytest.fixture
def review(server):
    review = server.review({"a.txt": f"{SEAL}\n" + "Hello!\n" * 12 + f"{DOG}\n"})
    review.rows()
    return review


def test_undo_changes_only_the_row_at_hand(review, tab):
    page = tab(review.url)
    retype(box(page, SEAL), "Eins")
    box(page, DOG).click()
    expect(box(page, SEAL)).not_to_be_in_viewport()
    press(page, "Control+z", "Escape", "Control+z", "/", "Control+z")
    page.get_by_role("heading", level=1).click()
    press(page, "Control+z", "t", "Control+z")
    page.go_back()
    saved(page)
    assert review.texts()[0] == "Eins"

    retype(box(page, DOG), "Zwei")
    press(page, "Backspace", "Control+z")
    expect(box(page, DOG)).to_have_value("Zwei")
    press(page, "Control+z", "Control+z")
    expect(box(page, DOG)).to_have_value("Wir sehen den Hund.")
    press(page, "Control+Shift+z", "Escape", "u")
    expect(box(page, DOG)).to_have_value("Wir sehen den Hund.")
    box(page, SEAL).click()
    press(page, "Escape", "z")
    expect(box(page, DOG)).to_have_value("Zwei")
    expect(box(page, DOG)).to_be_in_viewport()
    expect(box(page, SEAL)).to_have_value("Eins")


def test_the_last_keys_before_a_tab_closes_reach_the_disk(review, tab):
    page, waiting = tab(review.url), []
    page.route("**/rows/*", lambda route: waiting.append(route), times=1)  # a slow network
    retype(box(page, SEAL), "Zuletzt")
    page.close(run_before_unload=True)
    until(lambda: review.texts()[0] == "Zuletzt")
    first = waiting[0].request.post_data_json  # which may still arrive
    review.client.send("PUT", f"{review.path}/rows/{review.rows()[0]['id']}", json=first)
    assert (first["text"], review.texts()[0]) == ("Z", "Zuletzt")


def test_a_tab_downloads_what_a_closed_one_could_not_send(review, tab):
    staying, closing = tab(review.url), tab(review.url)
    for page in (staying, closing):
        page.route("**/rows/*", lambda route: route.abort())
    retype(box(closing, SEAL), "Zuletzt")
    expect(staying.locator("#review-saved")).not_to_have_text("All edits saved")
    closing.close()
    staying.unroute_all()
    assert downloaded(staying)[0] == "Zuletzt"
    saved(staying)
