"""The real ``serve`` command around a small translator that shouts, and tells two pictures apart.

As a script it is that command, for a server that is to be killed.
"""

import base64
import queue
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
import requests
import uvicorn

from fairseq_mmt import InputError, Translation
from fairseq_mmt.captions.glossary import read_glossary
from fairseq_mmt.captions.requests import AmbiguousWord, ChangedWord, Hypothesis, WeighedSense
from fairseq_mmt.cli import serve
from fairseq_mmt.cli.main import _parser, main
from fairseq_mmt.vision.photos import as_photo
from tests.helpers.places import ROOT

SEAL, WAX = (ROOT / "docs" / f"{name}.png" for name in ("seal", "wax"))
MEANINGS = {"Robbe": "a sea mammal", "Siegel": "a stamp in wax", "Dichtung": "a gasket"}


class Shouter:
    """Only "seal" is translated: as "Robbe" if the picture's corner is sky."""

    def __init__(self):
        self.turns, self.ending, self.glossary = [], "", {}
        self.gate = threading.Semaphore(10**9)  # a turn takes one
        self.fault = None

    def load(self, args, glossary):
        self.glossary = read_glossary(glossary, "en", "de") if glossary else {}
        return self

    def hold(self):
        self.gate = threading.Semaphore(0)

    def release(self):
        self.gate.release(10**4)

    def translate_all(self, requests, batch_size, nbest, return_errors):
        self.turns.append([request.sentence for request in requests])
        assert self.gate.acquire(timeout=60)
        if self.fault:
            raise self.fault
        for request in requests:
            try:
                yield self._translation(request, nbest)
            except InputError as error:
                yield error

    def _translation(self, request, nbest):
        if "fail" in request.sentence or not request.sentence.strip():
            raise InputError("this cannot be translated. Reword it.")
        assert "crash" not in request.sentence
        photo = request.image and as_photo(request.image)
        seen = "Robbe" if photo and photo.getpixel((0, 0))[2] > 200 else "Siegel"
        words, written, changes, ambiguous = request.sentence.split(), [], [], []
        for at, word in enumerate(words):
            if entry := self.glossary.get(word):
                written.append(entry.terms[0].text)
            elif word == "seal":
                written.append((request.terms or {}).get(at, seen))
                senses = [
                    WeighedSense(t, 0.8 if t == seen else 0.1, m) for t, m in MEANINGS.items()
                ]
                ambiguous.append(AmbiguousWord(word, at, written[-1], tuple(senses)))
                if seen == "Robbe":
                    changes.append(ChangedWord(word, at, seen, "Siegel", "picture", (), None))
            else:
                written.append(word if "<" in word else word.upper())
        text = " ".join(written) + self.ending
        notes = ("check the number",) * ("odd" in words)
        ranked = tuple(Hypothesis(text + "!" * rank, 0.0) for rank in range(nbest))
        blind = text.replace("Robbe", "Siegel")
        return Translation(
            text, (), 0.0, (*words,), (), None, notes, ranked, (*changes,), blind, (*ambiguous,)
        )


class Client:
    def __init__(self, url):
        self.url = url

    def send(self, method, path, status=200, **parts):
        response = requests.request(method, self.url + path, timeout=30, **parts)
        assert status in (None, response.status_code), response.text
        return response

    def translate(self, q, status=200, **more):
        body = {"q": q, "source": "en", "target": "de", **more}
        return self.send("POST", "/translate", status, json=body).json()

    def review(self, files=None):
        """Of these files by name, or else the latest."""
        if files is None:
            return Review(self, self.send("GET", "/page/reviews").json()[0]["id"])
        review = Review(self, self.send("POST", "/page/reviews").json()["id"])
        review.upload(files)
        return review


class Review:
    def __init__(self, client, key):
        self.client, self.path = client, f"/page/reviews/{key}"
        self.url = f"{client.url}/#review/{key}"

    def upload(self, files, **choices):
        for name, content in files.items():
            data = content.read_bytes() if isinstance(content, Path) else content.encode()
            self.client.send("PUT", f"{self.path}/files", params={"name": name}, data=data)
        return self.client.send("PUT", f"{self.path}/choices", json=choices).json()["problem"]

    def drop(self, files):
        """As the page does. Gives what the server says of the files."""
        arrival = self.client.send("POST", f"{self.path}/arrivals", json=[*files]).json()
        placed = dict(zip(arrival["places"], files.values(), strict=True))
        return arrival | {"problem": self.upload(placed, **arrival["choices"])}

    def state(self):
        return self.client.send("GET", self.path, params={"look": True}).json()

    def rows(self):
        """Once all are translated."""
        until(lambda: all(row["made"] for row in self.state()["rows"]))
        return self.state()["rows"]

    def texts(self):
        return [row["text"] or row["made"].get("text") for row in self.rows()]

    def edit(self, row, text, is_accepted=False, author="a tab", status=200):
        change = {key: row[key] for key in ("revision", "picture")}
        change |= {"text": text, "is_accepted": is_accepted, "author": author}
        return self.client.send("PUT", f"{self.path}/rows/{row['id']}", status, json=change).json()

    def result(self, **params):
        return self.client.send("GET", f"{self.path}/result", params=params)


def until(holds):
    for _ in range(3000):
        if holds():
            return
        time.sleep(0.01)
    pytest.fail("this never came true")


def data_url(path):
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


@contextmanager
def running(workspace, translator, *flags):
    words = ["serve", "en-de", "--port", 0, "--workspace", workspace, *flags]
    args, started = _parser().parse_args([*map(str, words)]), queue.Queue()

    def run():
        try:
            serve.run(args)
        except Exception as error:
            started.put(error)

    def announced(server, listeners, run=uvicorn.Server.run):
        started.put((server, listeners[0].getsockname()[1]))
        run(server, listeners)

    thread = threading.Thread(target=run, daemon=True)
    with patch.object(serve, "_load", translator.load), patch("uvicorn.Server.run", announced):
        thread.start()
        if isinstance(found := started.get(timeout=300), Exception):
            raise found
    try:
        yield Client(f"http://127.0.0.1:{found[1]}")
    finally:
        translator.release()
        found[0].should_exit = True
        thread.join()


@contextmanager
def killed_after(workspace, *flags):
    words = [
        sys.executable,
        "-m",
        __spec__.name,
        "serve",
        "en-de",
        "--workspace",
        workspace,
        *flags,
    ]
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Client(process.stdout.readline().split()[-1].partition("/#")[0])
        finally:
            process.kill()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    translator, workspace = Shouter(), tmp_path_factory.mktemp("workspace")
    with running(workspace, translator) as found:
        yield found, translator, workspace


@pytest.fixture
def shouter(shared):
    yield (translator := shared[1])
    translator.release()
    translator.turns, translator.ending, translator.fault = [], "", None


@pytest.fixture
def client(shared, shouter):
    """Of the module's server, which is left with no reviews and no terms."""
    yield (found := shared[0])
    for review in found.send("GET", "/page/reviews").json():
        found.send("DELETE", f"/page/reviews/{review['id']}")
    for entry in found.send("GET", "/page/terms").json():
        found.send("POST", "/page/terms/remove", json=entry)
    shouter.release()
    found.translate("a", status=None)  # which comes after any turn that is left


if __name__ == "__main__":
    serve._load = Shouter().load
    sys.exit(main())
