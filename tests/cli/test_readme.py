"""The README's commands, as they are written there, with the smallest real models.

Only the image-text model is a stand-in, so these tests cannot tell which sense is right.
"""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.commands import Result, succeeded
from tests.helpers.files import lines_of
from tests.helpers.places import ROOT
from tests.helpers.served import Client, data_url
from tests.helpers.tiny_ready import save_ready

GERMAN = re.compile(r"Sie .*\b(Robbe|Seehund|Siegel|Dichtung)\b.*\.")
INSTALLED = {
    "dict-freedict-eng-deu": "/usr/share/dictd/freedict-eng-deu.index",
    "wordnet-base": "/usr/share/wordnet/data.noun",
}

pytestmark = pytest.mark.downloads


def documented(pattern):
    """The words of the first command in the README's ``sh`` blocks that matches."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "README.md").read_text("utf-8"))
    for line in "".join(blocks).replace("\\\n", " ").splitlines():
        if re.match(pattern, line):
            return shlex.split(line, comments=True)
    pytest.fail(f"the README has no command like {pattern}")


@pytest.fixture
def command(once, tagger, tmp_path, monkeypatch):
    """``command(pattern)`` gives a documented command, to run in a folder that has ``docs``."""
    for package, path in INSTALLED.items():
        if not Path(path).exists():
            pytest.skip(f"{package} is not installed")
    siglip = once("ready", save_ready) / "siglip"
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def with_small_models(pattern):
        program, *words = documented(pattern)
        models = ["--text-model", "google-t5/t5-small", "--image-text-model", str(siglip)]
        return [str(Path(sys.executable).with_name(program)), *words, *models]

    return with_small_models


def output_of(words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    return succeeded(Result(done.returncode, done.stdout, done.stderr)).out


def test_a_caption_is_translated(command):
    words = command('fairseq-mmt translate en-de --image docs/seal.png "They checked the seal."')
    assert GERMAN.fullmatch(output_of(words).strip())


def test_a_table_is_translated(command):
    words = command(r"fairseq-mmt translate en-de --input docs/\S+\.csv")
    lines = output_of(words).splitlines()
    if "--output" in words:
        lines = lines_of(Path(words[words.index("--output") + 1]))
    rows = list(csv.DictReader(lines))
    assert [row["image"] for row in rows] == ["seal.png", "wax.png"]
    assert all(GERMAN.fullmatch(row["translation"]) and not row["error"] for row in rows)


def test_the_server_starts_and_translates(command):
    words = [*command("fairseq-mmt serve en-de"), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            assert address, "the server did not start"
            picture = data_url(ROOT / "docs/seal.png")
            answer = Client(address[0]).translate("They checked the seal.", image=picture)
        finally:
            server.kill()
    assert GERMAN.fullmatch(answer["translatedText"])
