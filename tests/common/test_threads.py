"""The threads follow a container's limit, and a user's own settings stay."""

import os

import pytest

from fairseq_mmt.common import threads
from tests.helpers.files import write

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ({}, None),
    ],
)
def test_a_containers_limit(files, cores, tmp_path):
    for name, line in files.items():
        write(tmp_path / name, line)
    assert threads.container_limit(tmp_path) == cores


def test_only_what_is_unset_is_set(monkeypatch):
    monkeypatch.setattr(threads, "container_limit", lambda: 2)
    monkeypatch.setattr(threads, "_usable_cores", lambda: 64)
    monkeypatch.setattr(os, "environ", {})
    threads.share_the_machine()
    assert os.environ["OMP_NUM_THREADS"] == "2" and "GOMP_SPINCOUNT" in os.environ
    own = {"OMP_WAIT_POLICY": "active", "OMP_NUM_THREADS": "8"}
    monkeypatch.setattr(os, "environ", dict(own))
    threads.share_the_machine()
    assert os.environ == own


@pytest.mark.parametrize(
    ("cores", "limit", "wanted", "split"),
    [
        (1, None, "", (1, 1)),
        (2, None, "", (2, 1)),
        (8, None, "", (2, 4)),
        (64, None, "", (4, 4)),
        (64, 4, "", (2, 2)),
        (64, None, "1", (1, 1)),
        (2, None, "0", (1, 1)),
        (2, None, "4,2", (2, 1)),
    ],
)
def test_workers_and_their_threads_keep_to_the_cores(cores, limit, wanted, split, monkeypatch):
    monkeypatch.setattr(threads, "container_limit", lambda: limit)
    monkeypatch.setattr(threads, "_usable_cores", lambda: cores)
    monkeypatch.setenv("OMP_NUM_THREADS", wanted)
    assert threads.workers_and_threads() == split
