"""The real ``translate`` command around a translator that shouts its caption back.

What is tested with it is how files are read and written, so it loads no model.
"""

import csv
import io
import shutil
from pathlib import Path

import pytest

from fairseq_mmt import InputError, Translation
from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.saving import write_form
from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.cli.main import main
from tests.helpers.commands import Result
from tests.helpers.places import ROOT

CASES = ROOT / "tests/cases"
SEAL = "They checked the seal."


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

    def pictures(self):
        """What each request since the last call showed, by its bytes: seal, wax or None."""
        known = {(CASES / f"{name}.jpg").read_bytes(): name for name in ("seal", "wax")}
        images, self.asked = [each.image for each in self.asked], []
        return [
            each and known[each.read_bytes() if isinstance(each, Path) else each] for each in images
        ]

    def refusal(self, *words):
        result = self(*words)
        errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
        assert result.status == 1 and len(errors) == 1, result
        return errors[0]

    def __call__(self, *words, pair="en-de"):
        self._capsys.readouterr()
        status = main(["translate", pair, *map(str, words)])
        return Result(status, *self._capsys.readouterr())


@pytest.fixture
def echo(capsys, monkeypatch):
    translator = Echo(capsys)
    monkeypatch.setattr("fairseq_mmt.cli.translate.load_translator", lambda args: translator)
    return translator


@pytest.fixture
def cases(tmp_path):
    """A small file of each form, about two drawings."""
    return Path(shutil.copytree(CASES, tmp_path / "cases"))


def rewritten(folder, name, text, translation):
    """The rows of a file with this text, and its output with these translations."""
    (folder / name).write_bytes(text.encode())
    form, output = open_form(folder / name, Columns(None, None, folder)), folder / f"out-{name}"
    rows = list(form.rows())
    outcomes = {row.line: Outcome({"translation": translation(row)}) for row in rows}
    write_form(form, outcomes, output, "de")
    return rows, output.read_bytes().decode("utf-8-sig")


def cells_of(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), ""), delimiter=delimiter))


def rows_of(path, delimiter=","):
    text = path.read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))
