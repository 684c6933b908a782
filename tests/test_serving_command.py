"""``fairseq-mmt serve`` as users start it, with no stand-in for the translator."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from commands import mmt
from served import Client, data_url

EXPORTED = Path(__file__).parent / "released/v2/exported"


@contextmanager
def serving(workspace, *words):
    command = [Path(sys.executable).with_name("fairseq-mmt"), "serve", *words]
    command += ["--port", "0", "--workspace", workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stdout.readline())
            assert address, "the server did not start"
            yield Client(address[0])
        finally:
            server.kill()


def test_a_pair_is_served_with_the_flags_of_translate(ready, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(ready.folder / "cache"))
    with serving(tmp_path, "en-de", *ready.flags) as client:
        found = client.translate("We see the seal.", image=data_url(ready.photo("Robbe")))
    assert found["translatedText"] == "Wir sehen die Robbe."


def test_an_exported_model_is_served(tmp_path):
    with serving(tmp_path, EXPORTED) as client:
        found = client.translate("we see a cup .")
    assert found["translatedText"] == mmt("translate", EXPORTED, "we see a cup .").out.strip()
