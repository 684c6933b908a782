"""The example for Ray Data, on a local Ray of two workers."""

import json
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairseq_mmt import Request
from tests.helpers.commands import PACKAGE

pytestmark = pytest.mark.slow


def busy_worker(job):
    import psutil

    while job.poll() is None:
        for each in psutil.Process(job.pid).children(recursive=True):
            try:
                if (
                    "MapBatches(Worker)" in (title := " ".join(each.cmdline()))
                    and ".submit" in title
                ):
                    return each
            except psutil.Error:
                continue
        time.sleep(0.05)
    pytest.fail("no worker was seen at work")


def test_the_rows_are_those_of_one_process_although_a_worker_is_killed(ready, tmp_path):
    pytest.importorskip("ray")
    pictures = [ready.photo(word).read_bytes() for word in ("Robbe", "Siegel", "Schleife")]
    sentences = ["We see the seal.", "They checked the bow.", "Hello!", "", "We see the dog."]
    rows = [{"id": n, "sentence": sentences[n % 5], "image": pictures[n % 3]} for n in range(1500)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    words = [PACKAGE.parent / "examples/ray_translate.py", "en-de", tmp_path / "in.parquet"]
    words += [tmp_path / "out", "--options", json.dumps(ready.parts, default=str)]
    with subprocess.Popen([sys.executable, *words]) as job:
        busy_worker(job).kill()
    assert job.returncode == 0

    found = pq.read_table(tmp_path / "out").sort_by("id").to_pylist()
    requests = [Request(row["sentence"], row["image"]) for row in rows[:15]]
    alone = list(ready.load().translate_all(requests, return_errors=True))
    assert [row["id"] for row in found] == list(range(1500))
    assert [row["translation"] or row["error"] for row in found] == [*map(str, alone)] * 100
    assert "Wir sehen die Robbe." in map(str, alone)
