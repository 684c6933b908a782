"""translate with usual names, several columns, and pictures that are named by URL."""

# ruff: noqa: F811

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from echo_translator import CASES, SEAL, cases, cells_of, echo, rows_of  # noqa: F401
from files import write

from fairseq_mmt.translator.batches import fetching

pytestmark = pytest.mark.quick
BOTH = ("--text-column", "Title", "--text-column", "Alt")


@pytest.mark.parametrize(
    ("text", "image"), [("caption", "file_name"), ("Text", "image_path"), ("ALT", "Bild")]
)
def test_usual_names_need_no_flag(echo, cases, text, image):
    for name, titles in (("in.txt", []), ("in.csv", []), ("in.csv", ["Captions;", ";"])):
        lines = [*titles, f"{image};{text}", "wax.jpg;a"]
        result = echo("--input", write(cases / name, *lines))
        assert (
            f'"{text}"' in result.err and f'"{image}"' in result.err and echo.pictures() == ["wax"]
        )
        assert result.out.splitlines() == [
            *titles,
            f"{lines[-2]};translation;error;notes",
            "wax.jpg;a;A;;",
        ]


def test_two_candidates_are_both_named_unless_one_is_sentence(echo, tmp_path):
    path = write(tmp_path / "in.csv", "alt,caption", "a,b")
    assert 'both "alt" and "caption"' in echo.refusal("--input", path)
    assert cells_of(echo("--input", write(path, "text,sentence", "a,b")).out)[1][2] == "B"


def test_each_of_several_columns_gets_its_own(echo, cases):
    flags = ("--text-column", "Body (HTML)", "--text-column", "image alt text")
    header, row = cells_of(echo("--input", cases / "shop.csv", *flags).out)
    assert header[5::3] == ["Body (HTML)_translation", "image alt text_translation"]
    assert row[5::3] == [row[2].upper(), SEAL.upper()] and echo.pictures() == ["wax"] * 2


@pytest.mark.parametrize("flags", [(), ("--replace",)])
def test_a_correction_belongs_to_one_column(echo, tmp_path, flags):
    lines = ["id,Title,Alt", "1,hat,hat", "2,,cap", "3,fail,"]
    words = (
        "--input",
        write(tmp_path / "in.csv", *lines),
        "--output",
        output := tmp_path / "out.csv",
    )
    assert "3 done, 0 to be checked, 1 failed" in echo(*words, *BOTH, *flags).err
    output.write_bytes(b"Mine".join(output.read_bytes().rsplit(b"HAT", 1)))
    write(tmp_path / "in.csv", lines[0], "0,new,", *lines[1:])
    (tmp_path / ".out.csv.resume").unlink()
    echo.ending = "!"
    echo(*words, *BOTH, *flags)
    ending = "" if flags else "_translation"
    found = [(row[f"Title{ending}"], row[f"Alt{ending}"]) for row in rows_of(output)]
    assert found == [("NEW!", ""), ("HAT!", "Mine"), ("", "CAP!"), ("fail" if flags else "", "")]
    assert not list(tmp_path.glob("*.old-*"))


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        name = self.path.strip("/").partition("?")[0]
        with suppress(OSError):
            if name == "slow":
                self.server.closing.wait()
            elif name in ("moved", "loop", "local"):
                self.send_response(302)
                place = {
                    "moved": "/wax.jpg",
                    "loop": "/loop",
                    "local": (CASES / "wax.jpg").as_uri(),
                }
                self.send_header("Location", place[name])
                self.end_headers()
            elif name == "gone":
                self.send_error(404)
            else:
                self.send_response(200)
                self.end_headers()
                while name == "endless":
                    self.wfile.write(bytes(2**16))
                self.wfile.write((CASES / name).read_bytes())

    def log_message(self, *words):
        pass


@pytest.fixture
def shop(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NETRC", str(write(tmp_path / "netrc", "default login me password secret")))
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.seen, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.parametrize("column", ["Image Src", "image"])
def test_urls_are_fetched_only_on_request(echo, shop, tmp_path, column):
    cells = [f"{shop.url}/seal.jpg?v=2", f'"{shop.url}/moved, {shop.url}/seal.jpg"', ""]
    path = write(tmp_path / "in.csv", f"Title,Alt,{column}", *(f"a,b,{each}" for each in cells))
    result = echo("--input", path, *BOTH)
    assert result.status == 0 and result.err.count("--fetch-pictures") == 1
    assert not shop.seen and echo.pictures() == [None] * 6
    assert echo("--input", path, *BOTH, "--fetch-pictures").status == 0
    assert echo.pictures() == ["seal", "seal", "wax", "wax", None, None]
    assert sorted(shop.seen) == [(each, None) for each in ("/moved", "/seal.jpg?v=2", "/wax.jpg")]


def test_a_picture_past_a_limit_is_its_row_s_error(echo, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    faults = {"gone": "404", "endless": "over 1 MiB", "loop": "Redirects", "local": "Schema"}
    lines = (f"a,{shop.url}/{name}" for name in (*faults, "wax.jpg"))
    words = ("--input", write(tmp_path / "in.csv", "text,image", *lines), "--fetch-pictures")
    for _ in range(2):
        echo(*words, "--output", tmp_path / "out.csv")
    *bad, good = rows_of(tmp_path / "out.csv")
    assert all(fault in row["error"] for fault, row in zip(faults.values(), bad, strict=True))
    assert good["translation"] == "A" and shop.seen.count(("/wax.jpg", None)) == 1
    monkeypatch.setattr(fetching, "SECONDS", 0.05)
    write(tmp_path / "in.csv", "text,image", f"a,{shop.url}/slow")
    assert "took over" in echo.refusal(*words)
