"""The real ``translate`` command around a translator that shouts its caption back.

What is tested with it is how files are read and written, so it loads no model.
"""

import csv
import io

import pytest
from commands import Result

from fairseq_mmt import InputError, Translation
from fairseq_mmt.cli.main import main


class Echo:
    def __init__(self, capsys):
        self._capsys = capsys
        self.asked, self.ending, self.notes = [], "", lambda request: ()

    def translate_all(self, requests, batch_size, nbest, return_errors):
        for request in requests:
            self.asked.append(request)
            if "fail" in request.sentence or not request.sentence.strip():
                yield InputError(f"cannot translate {request.sentence}")
                continue
            text, words = request.sentence.upper() + self.ending, tuple(request.sentence.split())
            yield Translation(text, (), 0.0, words, (), None, self.notes(request))

    def __call__(self, *words, pair="en-de"):
        self._capsys.readouterr()
        status = main(["translate", pair, *map(str, words)])
        return Result(status, *self._capsys.readouterr())


@pytest.fixture
def echo(capsys, monkeypatch):
    translator = Echo(capsys)
    monkeypatch.setattr("fairseq_mmt.cli.translate._load", lambda args: translator)
    return translator


def rows_of(path, delimiter=","):
    text = path.read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))
