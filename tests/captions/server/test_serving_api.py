"""LibreTranslate's API on the real server: its shapes, its limits, and who may use it."""

# ruff: noqa: F811

import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI

from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.libre.pieces import pieces_of
from fairseq_mmt.cli.main import main
from fairseq_mmt.common.errors import SetupError
from tests.helpers.served import SEAL, WAX, client, data_url, running, shared, shouter, until  # noqa: F401

pytestmark = pytest.mark.quick
KEY = "sixteen-or-more-letters"
PAIR = {"source": "en", "target": "de"}


def test_a_published_client_works(client):
    libre = LibreTranslateAPI(client.url)
    assert libre.translate("a café & more", "en", "de") == "A CAFÉ & MORE"
    assert libre.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]
    (guess,) = libre.detect("Ein Hund läuft über die Wiese.")
    assert guess["language"] == "de" and 50 < guess["confidence"] <= 100
    with pytest.raises(HTTPError, match="400"):
        libre.translate("a dog", "en", "es")


def test_one_text_gets_one_answer_and_a_list_gets_lists(client):
    assert client.translate("a dog") == {"translatedText": "A DOG"}
    assert client.translate("a", alternatives=2) == {
        "translatedText": "A",
        "alternatives": ["A!", "A!!"],
    }
    assert client.translate([" a\n", "", "12", "odd"], alternatives="1", notes=True) == {
        "translatedText": [" A\n", "", "12", "ODD"],
        "alternatives": [[" A!\n"], [], [], ["ODD!"]],
        "notes": [[], [], [], ["check the number"]],
    }


def test_the_source_is_detected_on_request(client):
    found = client.translate(["Dog", "Red hat"], source="auto", target="de-AT")
    assert found["translatedText"] == ["DOG", "RED HAT"]
    assert [each["language"] for each in found["detectedLanguage"]] == ["en", "en"]
    german = "Ein Hund läuft über die Wiese."
    assert client.translate(german, source="auto")["translatedText"] == german
    assert (
        "fr to de"
        in client.translate("Un chien court dans la prairie.", 400, source="auto")["error"]
    )


@pytest.mark.parametrize(
    "parts",
    [
        {"data": {"q": ["é", "b"], **PAIR}},
        {"data": {"q[]": ["é", "b"], **PAIR}},
        {"data": "q=é&q=b&source=en&target=de".encode()},
        {"data": json.dumps({"q": ["é", "b"], **PAIR})},
        {"params": {"q": ["é", "b"], **PAIR}},
        {"files": [("q", (None, "é")), ("q", (None, "b"))], "data": PAIR},
    ],
)
def test_parameters_may_come_in_any_of_the_usual_ways(client, parts):
    assert client.send("POST", "/translate", **parts).json() == {"translatedText": ["É", "B"]}


def test_each_text_is_translated_with_its_own_picture(client):
    seal, wax = data_url(SEAL), data_url(WAX)
    assert client.translate(["seal"] * 6, image=seal)["translatedText"] == ["Robbe"] * 6
    found = client.translate(
        ["seal", "", "seal", "seal", "seal"], image=[wax, seal, None, seal, wax]
    )
    assert found["translatedText"] == ["Siegel", "", "Siegel", "Robbe", "Siegel"]
    for parts in (
        {"data": {"q": "seal", **PAIR}, "files": {"image": SEAL.read_bytes()}},
        {"data": f"q=seal&source=en&target=de&image={seal}"},  # with its plus signs unescaped
    ):
        assert client.send("POST", "/translate", **parts).json() == {"translatedText": "Robbe"}


def test_html_keeps_what_is_not_to_be_translated(client):
    kept = '<span translate="no">a <span>b</span> c</span>'
    found = client.translate(f"<p> dog {kept} cat </p>", format="html")
    assert found["translatedText"] == f"<p> DOG {kept} CAT </p>"


def test_a_model_that_knows_no_markup_gets_the_text_between_tags():
    pieces = pieces_of('<p title="a>b">Tom &amp; I <b>run</b></p><style>p {}</style>', True, False)
    assert pieces.texts == ["Tom & I", "run"]
    assert pieces.joined(["T & <i>", "R"]) == (
        '<p title="a>b">T &amp; &lt;i&gt; <b>R</b></p><style>p {}</style>'
    )
    assert pieces_of("a <b>\r\n\r\n c", False, False).joined(["A", "C"]) == "A\r\n\r\n C"


@pytest.mark.parametrize(
    ("change", "status", "answer"),
    [
        ({"q": ""}, 400, "no q"),
        ({"source": None}, 400, "no source"),
        ({"target": None}, 400, "no target"),
        ({"q": [1]}, 400, "list of texts"),
        ({"source": ["en"]}, 400, "must be text"),
        ({"target": "fr"}, 400, "translates en to de"),
        ({"target": "no such"}, 400, "translates en to de"),
        ({"format": "xml"}, 400, "text or html"),
        ({"alternatives": "abc"}, 400, "whole number"),
        ({"alternatives": 11}, 400, "at most 10"),
        ({"q": ["a", "fail"]}, 400, "text 2 of q: this cannot"),
        ({"image": str(SEAL)}, 400, "data: URL"),
        ({"image": SEAL.as_uri()}, 400, "data: URL"),
        ({"image": "data:image/png;base64,???"}, 400, "base64"),
        ({"image": "data:image/png;base64,AAAA"}, 400, "the image does not decode"),
        ({"q": ["a", "b"], "image": [None]}, 400, "one for each"),
        ({"q": ["a"] * 1001}, 413, "1,000 texts"),
        ({"q": "a" * 10_001}, 413, "10,000 characters"),
        ({"q": "crash"}, 500, "terminal"),
    ],
)
def test_a_refusal_has_only_an_error_that_names_the_fix(client, change, status, answer):
    found = client.translate(**{"q": "a dog", **change}, status=status)
    assert list(found) == ["error"] and answer in found["error"]


def test_a_body_that_cannot_be_read_is_refused(client):
    headers = {"Content-Type": "application/json"}
    for body in (b"{", b"[1]", b"\xff", b"[" * 100_000):
        assert client.send("POST", "/translate", 400, data=body, headers=headers).json()["error"]


def test_a_large_body_is_refused_before_it_is_sent(client, monkeypatch):
    connection = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=30)
    connection.request("POST", "/translate", headers={"Content-Length": limits.REQUEST_BYTES + 1})
    response = connection.getresponse()
    assert response.status == 413 and "48 MiB" in json.load(response)["error"]
    connection.close()
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1000)
    for path in ("/translate", "/page/try"):
        client.send("POST", path, 413, data=iter([b" " * 600] * 2))


def test_eight_clients_at_once_get_their_own_answers(client):
    def ask(number):
        picture, word = ((SEAL, "Robbe"), (WAX, "Siegel"))[number % 2]
        for count in (1, 9, 3):
            texts = [f"seal {number} {at}" for at in range(count)]
            found = client.translate(texts, image=data_url(picture))["translatedText"]
            assert found == [text.replace("seal", word) for text in texts]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(8)))


def test_a_full_queue_says_slow_down_and_long_jobs_starve_nobody(client, shouter, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 2)
    shouter.hold()
    client.review({"long.txt": "row\n" * 40})
    until(lambda: shouter.turns)
    with ThreadPoolExecutor(2) as pool:
        asked = [pool.submit(client.translate, q) for q in (["list"] * 40, "single")]
        probe = {"q": "12", **PAIR}  # which needs no turn
        until(lambda: client.send("POST", "/translate", None, json=probe).status_code == 429)
        assert "Try again" in client.translate("a", 429)["error"]
        shouter.release()
    assert [each.result()["translatedText"] for each in asked] == [["LIST"] * 40, "SINGLE"]
    # Both clients come before the review's second turn, and in one batch.
    assert sorted(shouter.turns[1]) == ["list"] * 4 + ["single"]
    assert client.translate("a") == {"translatedText": "A"}


def test_a_client_that_leaves_frees_its_place(client, shouter, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 1)
    shouter.hold()
    connection = http.client.HTTPConnection(client.url.removeprefix("http://"))
    connection.request("POST", "/translate", json.dumps({"q": ["gone"] * 40, **PAIR}))
    until(lambda: shouter.turns)
    connection.close()
    until(lambda: client.send("POST", "/translate", None, json={"q": "12", **PAIR}).ok)
    shouter.release()
    client.translate("next")
    assert shouter.turns == [["gone"] * 4, ["next"]]


def test_a_crash_in_a_shared_batch_fails_only_its_own_request(client, shouter, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 3)
    shouter.hold()
    with ThreadPoolExecutor(3) as pool:
        pool.submit(client.translate, "first")
        until(lambda: shouter.turns)
        crashing, sound = (
            pool.submit(client.translate, "crash", 500),
            pool.submit(client.translate, "b"),
        )
        probe = {"q": "12", **PAIR}
        until(lambda: client.send("POST", "/translate", None, json=probe).status_code == 429)
        shouter.release()
    assert sorted(shouter.turns[1]) == ["b", "crash"]
    assert sound.result() == {"translatedText": "B"} and "failed" in crashing.result()["error"]


def test_a_missing_part_of_the_translator_is_the_servers_fault(client, shouter):
    shouter.fault = SetupError("the dictionary is missing.")
    assert client.translate("a", 500) == {"error": "the dictionary is missing."}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:5000"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_no_other_web_page_can_drive_it(client, headers):
    for method, path in (("POST", "/translate"), ("GET", "/page/reviews")):
        response = client.send(method, path, 403, headers=headers, data={"q": "a", **PAIR})
        assert "--allow-" in response.json()["error"]
        assert "access-control-allow-origin" not in response.headers


def test_its_own_page_and_a_tunnel_may(client):
    headers = {"Host": "localhost:8080", "Origin": "http://localhost:8080"}
    client.send("POST", "/translate", headers=headers, data={"q": "a", **PAIR})
    page = client.send("GET", "/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_a_key_and_the_named_hosts_and_origins_let_others_in(tmp_path, shouter, monkeypatch):
    monkeypatch.setenv("MMT_SERVE_KEY", KEY)
    origin = {"Origin": "https://shop.example"}
    flags = ("--allow-host", "mt.example", "--allow-origin", origin["Origin"])
    with running(tmp_path, shouter, *flags) as client:
        assert LibreTranslateAPI(client.url, KEY).translate("a", "en", "de") == "A"
        assert "api_key" in client.translate("a", 400)["error"]
        client.translate("a", 403, api_key="wrong é")
        client.send("POST", "/detect", 400, data={"q": "a"})
        assert client.send("GET", "/frontend/settings").json()["keyRequired"]
        for method, path in (
            *(("GET", each) for each in ("about", "reviews", "terms", "reviews/1/result")),
            *(("POST", each) for each in ("try", "preview", "reviews")),
        ):
            client.send(method, f"/page/{path}", 401)
        bearer = {"Authorization": f"Bearer {KEY}", "Host": "mt.example"}
        found = client.send("POST", "/translate", data={"q": "a", **PAIR}, headers=bearer | origin)
        assert found.headers["access-control-allow-origin"] == origin["Origin"]
        asking = {"Access-Control-Request-Method": "POST"}
        client.send("OPTIONS", "/translate", headers=origin | asking)
        client.send("GET", "/page/reviews", 403, headers=bearer | origin)
        client.send("GET", "/languages", 403, headers={"Host": "other.example"})


def test_beyond_loopback_the_api_and_the_page_take_the_same_key(tmp_path, shouter, monkeypatch):
    monkeypatch.setenv("MMT_SERVE_KEY", KEY)
    with running(tmp_path, shouter, "--host", "0.0.0.0") as client:
        client.translate("a", 400)
        assert client.translate("a", api_key=KEY) == {"translatedText": "A"}
        review = client.send("POST", "/page/reviews", params={"api_key": KEY}).json()["id"]
        for request in (
            *("GET", "DELETE", "POST /retry", "GET /result", "POST /arrivals", "PUT /files"),
            *("GET /choices", "PUT /choices", "GET /columns", "PUT /rows/1"),
            *("GET /rows/1/picture", "GET /rows/1/senses", "POST /rows/1/senses"),
        ):
            method, _, path = request.partition(" ")
            client.send(method, f"/page/reviews/{review}{path}", 401)
            client.send(method, f"/page/reviews/{review}{path}", 403, params={"api_key": "wrong"})


@pytest.mark.parametrize(
    ("flags", "key", "answer"),
    [
        ("--host 0.0.0.0", "", "export MMT_SERVE_KEY="),
        ("--host ::", "", "export MMT_SERVE_KEY="),
        ("--host=", "", "export MMT_SERVE_KEY="),
        ("--allow-host mt.example", "", "export MMT_SERVE_KEY="),
        ("", "short", "16 characters"),
        ("--allow-origin *", "", "must be like"),
        ("--port TAKEN", "", "--port 0"),
        ("--input missing.csv", "", "a file or a folder"),
        ("--text-column title", "", "go with --input"),
    ],
)
def test_a_bad_start_is_refused_before_the_model_loads(
    tmp_path, shouter, monkeypatch, capsys, flags, key, answer
):
    monkeypatch.setenv("MMT_SERVE_KEY", key)
    monkeypatch.setenv("MMT_API_KEY", KEY)
    monkeypatch.setattr("fairseq_mmt.cli.serve._load", lambda *_: pytest.fail("it was loaded"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = flags.replace("TAKEN", str(taken.getsockname()[1])).split()
        assert main(["serve", "en-de", "--port", "0", "--workspace", str(tmp_path), *words]) == 1
    assert answer in capsys.readouterr().err
