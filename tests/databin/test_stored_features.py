"""Every row of stored features is checked, in a data-bin and in a cache."""

import os
import shlex
import shutil

import numpy as np
import pytest

from fairseq_mmt import InputError
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind, read_features

pytestmark = pytest.mark.quick
FLAGS = ("--backbone", "builtin", "--features", "pooled", "--splits", "train")


def values(data):
    return read_features(DataBin.open(data), FeatureKind("pooled", "human"), "train", "a test")[0]


def damage_one_row(data):
    """In place, and with the file's age put back. Row 1 of 70 is in no sample of 32."""
    path = data / DataBin.open(data).manifest.features["pooled"].splits["train"].values
    status, stored = path.stat(), np.load(path, mmap_mode="r+")
    stored[1] += 1
    stored.flush()
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_one_changed_row_is_refused_and_the_hint_mends_it(driver, small_databin, tmp_path):
    second, cache = shutil.copytree(small_databin, tmp_path / "second"), tmp_path / "shared"
    driver("extract", small_databin, *FLAGS, "--cache", cache)
    right = np.array(values(small_databin))
    damage_one_row(small_databin)  # and so the cache's file, which is the same one
    with pytest.raises(InputError, match="has changed since it was made") as raised:
        values(small_databin)
    driver("extract", second, *FLAGS, "--cache", cache)
    driver(*shlex.split(str(raised.value).partition("fairseq-mmt ")[2]))
    assert (values(second) == right).all() and (values(small_databin) == right).all()


def test_a_large_file_is_read_whole_only_when_touched(driver, small_databin, tmp_path, monkeypatch):
    from fairseq_mmt.databin.stored import large_files

    driver("extract", small_databin, *FLAGS)
    read, whole = [], large_files.file_fingerprint
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(large_files, "LARGE_BYTES", 0)
    monkeypatch.setattr(large_files, "SETTLED_SECONDS", -1)
    monkeypatch.setattr(large_files, "file_fingerprint", lambda p: read.append(p) or whole(p))
    values(small_databin), values(small_databin)
    assert len(read) == 1
    damage_one_row(small_databin)
    with pytest.raises(InputError, match="has changed"):
        values(small_databin)
