"""Jobs that are interrupted or killed at any step, among corrections and changes to the input."""

# ruff: noqa: F811

import json
import re
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import pytest

from fairseq_mmt.cli.main import main
from tests.helpers.echo_translator import CASES, echo  # noqa: F401
from tests.helpers.files import write
from tests.helpers.mock_server import MockServer

pytestmark = pytest.mark.quick


@contextmanager
def stopped_at(step, folder, is_killed):
    """Ctrl+C comes before or after one of the renames and removals that a job makes.

    A kill leaves the folder as it was at that moment, with none of the job's clearing up.
    """
    steps, snapshot = count(), folder.with_name("snapshot")

    def tick():
        if next(steps) == step:
            if is_killed:
                shutil.copytree(folder, snapshot)
            raise KeyboardInterrupt

    def watched(name):
        method = getattr(Path, name)

        def call(path, *arguments, **options):
            tick()
            result = method(path, *arguments, **options)
            if name != "unlink":
                tick()
            return result

        return call

    with patch.multiple(Path, **{name: watched(name) for name in ("replace", "rename", "unlink")}):
        yield
    if snapshot.exists():
        shutil.rmtree(folder)
        snapshot.rename(folder)


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("is_folder", [False, True])
def test_a_stop_at_any_step_freezes_no_row_and_loses_no_correction(
    echo, tmp_path, is_folder, is_killed
):
    folder = tmp_path / "job"
    source, output = folder / "in.txt", folder / "out"
    if is_folder:
        source = shutil.copytree(CASES / "sidecars", folder / "in")
        files = [output / "seal.txt", output / "wax.txt"]
    else:
        files = [output]
        write(source, "they checked the seal.", "they checked the seal.")
    flags = ("--input", source, "--output", output)
    echo(*flags)
    for step in count():
        lines = files[0].read_text().splitlines()
        write(files[0], f"Robbe {step}", *lines[1:])
        echo.ending = f" stopped {step}"
        with stopped_at(step, folder, is_killed):
            status = echo(*flags, "--beam", 2 * step + 1).status
        echo.ending = f" whole {step}"
        assert "(1 row kept as corrected)" in echo(*flags, "--beam", 2 * step + 2).err
        texts = "".join(file.read_text() for file in files).splitlines()
        assert texts == [f"Robbe {step}", f"THEY CHECKED THE SEAL. whole {step}"]
        if status == 0:
            break
    assert step > 8


CAPTIONS = ["a dog runs", "one cat sleeps", "the cow eats hay", "seven birds fly", "my red boat"]
FORMS = {
    "table": ("csv", ["id", "sentence", "image"], False),
    "table with no ids": ("csv", ["sentence", "image"], False),
    "replaced": ("csv", ["id", "sentence", "image"], True),
    "replaced with no ids": ("csv", ["sentence", "image"], True),
    "JSON Lines": ("jsonl", ["id", "sentence", "image"], False),
    "text": ("txt", ["sentence"], True),
}


class Line(NamedTuple):
    row: dict  # of the input
    fields: dict


class User:
    """Works on a job's input and output at random, and remembers whose each correction is."""

    def __init__(self, echo, folder, form, random):
        self.echo, self.folder, self.random = echo, folder, random
        self.ending, self.columns, replaces = FORMS[form]
        self.key = "sentence" if replaces else "translation"
        self.input, self.output = (folder / f"{name}.{self.ending}" for name in ("in", "out"))
        self.flags = ["--input", self.input, "--output", self.output, *["--replace"] * replaces]
        self.numbers, self.rows, self.lines = count(1), [], []
        self.owners, self.wanted, self.named_copies = {}, set(), set()
        folder.mkdir()
        for name in ("seal.jpg", "wax.jpg"):
            shutil.copy(CASES / name, folder)
        for _ in range(5):
            self.add_row()

    def _write(self, path, records):
        if self.ending == "jsonl":
            write(path, *records)
        else:
            header = [",".join(records[0])] * (self.ending == "csv")
            write(path, *header, *(",".join(record.values()) for record in records))

    def _read(self):
        lines = self.output.read_text("utf-8-sig").splitlines()
        if self.ending == "jsonl":
            return [*map(json.loads, lines)]
        keys = lines.pop(0).split(",") if self.ending == "csv" else self.columns
        return [dict(zip(keys, line.split(","), strict=True)) for line in lines]

    def _save_output(self):
        self._write(self.output, [line.fields for line in self.lines])

    def add_row(self):
        caption, picture = self.random.choice(CAPTIONS), self.random.choice(["seal", "wax"])
        row = {"id": str(next(self.numbers)), "sentence": caption, "image": f"{picture}.jpg"}
        at = self.random.randint(0, len(self.rows))
        self.rows.insert(at, {column: row[column] for column in self.columns})

    def delete_row(self):
        if len(self.rows) > 4:
            del self.rows[self.random.randrange(len(self.rows))]

    def shuffle_input(self):
        self.random.shuffle(self.rows)

    def correct(self):
        row, fields = self.random.choice(self.lines)
        start = self.random.choice(["A", "N", "Z", f"X {row['sentence'].upper()}"])
        self.wanted.discard(fields[self.key])
        fields[self.key] = text = f"{start} #{next(self.numbers)}#"
        self.owners[text] = row
        self.wanted.add(text)
        self._save_output()

    def sort_output(self):
        is_falling = self.random.random() < 0.5
        self.lines.sort(key=lambda line: line.fields[self.key], reverse=is_falling)
        self._save_output()

    def delete_line(self):
        if len(self.lines) > 3:
            line = self.lines.pop(self.random.randrange(len(self.lines)))
            self.wanted.discard(line.fields[self.key])
            self._save_output()

    def _job(self):
        self._write(self.input, self.rows)
        self.echo.ending = f" {(number := next(self.numbers))}"
        before = self.output.exists() and self.output.read_bytes()
        result = self.echo(*self.flags, "--beam", number)
        self.named_copies |= {*re.findall(r"is kept as (\S+),", result.err)}
        if self.output.read_bytes() != before or result.status == 0:
            self.lines = [*map(Line, self.rows, self._read())]
        return result

    def stop_a_job(self):
        with stopped_at(self.random.randrange(16), self.folder, self.random.random() < 0.5):
            self._job()

    def run(self):
        assert self._job().status == 0 and len(self.lines) == len(self.rows)
        texts = [fields[self.key] for _, fields in self.lines]
        for text, row in zip(texts, self.rows, strict=True):
            is_renewed = text == row["sentence"].upper() + self.echo.ending
            owner = self.owners.get(text, {})
            # A row that has left the input passes its correction on to a twin that comes later.
            is_heir = owner not in self.rows and {**owner, "id": ""} == {**row, "id": ""}
            assert is_renewed or owner == row or is_heir, (text, row, owner)
        copied = "".join((self.folder / name).read_text() for name in self.named_copies)
        assert not [text for text in self.wanted if text not in texts and text not in copied]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", FORMS)
def test_each_correction_is_on_its_own_caption_or_in_a_copy_that_the_job_names(
    echo, tmp_path, form, seed
):
    random = Random(f"{form} {seed}")
    user = User(echo, tmp_path / "job", form, random)
    user.run()
    actions = [*[user.correct] * 3, user.sort_output, user.delete_line, user.stop_a_job, user.run]
    actions += [user.add_row, user.delete_row, user.shuffle_input]
    for action in (user.correct, *random.choices(actions, k=25), user.run):
        action()


def test_a_job_resumes_past_the_rows_that_a_server_refuses(tmp_path, capsys):
    server, output = MockServer(), tmp_path / "out.txt"
    refused = {f"Seal {number}" for number in range(0, 128, 4)}

    def answer(asked):
        if asked.caption in refused:
            return 400, {"error": {"message": "not allowed"}}
        return asked.caption.replace("Seal", "Foca")

    server.answer = answer
    path = write(tmp_path / "in.txt", *(f"Seal {number}" for number in range(140)))
    words = ["translate", "en-es", "--server", server.url, "--text-model", "gemma3"]
    words += ["--similarity-model", "none", "--input", str(path), "--output", str(output)]
    try:
        with patch.object(Path, "replace", side_effect=KeyboardInterrupt):  # after the last row
            assert main(words) == 130 and not output.exists()
        assert main(words) == 1
    finally:
        server.close()
    assert "108 done, 0 to be checked, 32 failed" in capsys.readouterr().err.splitlines()[-1]
    assert output.read_text().splitlines()[:2] == ["", "Foca 1"]
