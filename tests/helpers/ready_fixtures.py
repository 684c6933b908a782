"""A ready translator of tiny parts, from Python and through the command's own entry point."""

import pytest

from fairseq_mmt import Translator
from fairseq_mmt.cli.main import main
from tests.helpers.commands import Result
from tests.helpers.tiny_ready import save_ready


class Ready:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.parts = {
            "text_model": folder / "t5",
            "image_text_model": folder / "siglip",
            "similarity_model": "none",
            "dictionary": folder / "eng-deu.index",
            "wordnet": "none",
        }
        self.flags = [f"--{name.replace('_', '-')}={path}" for name, path in self.parts.items()]

    def load(self, **options):
        return Translator.load("en-de", **{**self.parts, **options})

    def photo(self, word):
        return self.folder / f"{word}.png"

    def command(self, *words):
        """In this process, which has imported transformers already."""
        self._capsys.readouterr()
        status = main([str(word) for word in words])
        return Result(status, *self._capsys.readouterr())

    def translate(self, *words):
        return self.command("translate", "en-de", *self.flags, "--images", self.folder, *words)


@pytest.fixture
def ready(once, tagger, capsys, monkeypatch):
    folder = once("ready", save_ready)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    return Ready(folder, capsys)
