"""``serve --server``, with a mock of the model's server."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairseq_mmt.captions.engines import chat
from fairseq_mmt.cli import serve
from tests.helpers.mock_server import MockServer
from tests.helpers.served import running, until

pytestmark = pytest.mark.quick
DOG = "Ein Hund läuft."


class Real:
    load, release = staticmethod(serve._load), staticmethod(lambda: None)


@pytest.fixture
def both(tmp_path):
    upstream = MockServer()
    flags = ("--server", upstream.url, "--text-model", "any", "--similarity-model", "none")
    with running(tmp_path, Real, *flags) as client:
        yield client, upstream
    upstream.close()


def test_eight_requests_are_in_flight_and_no_more(both):
    (client, upstream), gate = both, threading.Event()
    upstream.answer = lambda _: gate.wait(30) and DOG
    with ThreadPoolExecutor(16) as pool:
        answers = [pool.submit(client.translate, "A dog runs.") for _ in range(16)]
        until(lambda: len(upstream.asked) >= 8)
        client.send("GET", "/languages")
        in_flight = len(upstream.asked)
        gate.set()
    assert in_flight == 8
    assert [answer.result() for answer in answers] == [{"translatedText": DOG}] * 16


def test_a_request_that_hangs_holds_up_no_other(both):
    (client, upstream), gate = both, threading.Event()
    upstream.answer = lambda asked: ("slow" not in asked.caption or gate.wait(30)) and DOG
    with ThreadPoolExecutor(1) as pool:
        hanging = pool.submit(client.translate, "A slow dog runs.")
        until(lambda: upstream.asked)
        assert client.translate("A dog runs.") == {"translatedText": DOG} and not hanging.done()
        gate.set()


@pytest.mark.parametrize(("status", "ours"), [(500, 502), (200, 502), (400, 400)])
def test_a_fault_of_the_models_server_is_not_the_clients(both, monkeypatch, status, ours):
    client, upstream = both
    monkeypatch.setattr(chat, "PAUSES", ())
    upstream.says((status, {"error": "out of order"}))
    assert "out of order" in client.translate("A dog runs.", ours)["error"]
