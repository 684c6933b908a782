"""prepare against fairseq-preprocess, and at ten times the size of Multi30K."""

import shutil

from benchmarks.speed.processes import mmt, watch
from benchmarks.speed.setting import Setting
from benchmarks.speed.training import OURS, train
from fairseq_mmt.common.printed_table import Table

_SPLITS = ("train", "valid", "test", "test_2018_flickr")


def measure_prepare(setting: Setting) -> Table:
    folder = setting.out / "prepared"
    shutil.rmtree(folder, ignore_errors=True)
    runs = {"prepare, with Entities": mmt("prepare", *setting.corpus, "--destdir", folder / "ours")}
    for split in _SPLITS:
        for name, lang in (("source", "en"), ("reference", "de")):
            shutil.copy(folder / f"ours/mmt/{split}/{name}.txt", folder / f"{split}.{lang}")
    first, second, *tests = (str(folder / split) for split in _SPLITS)
    flags = ["--trainpref", first, "--validpref", second, "--testpref", ",".join(tests)]
    flags += ["-s", "en", "-t", "de", "--destdir"]
    runs["prepare, text alone"] = mmt("prepare", *flags, folder / "text")
    stock = watch("fairseq-preprocess", *flags, folder / "stock")
    runs["fairseq-preprocess, text alone"] = stock
    rows = [
        [name, f"{run.seconds:.1f}", f"{run.seconds / stock.seconds:.2f}", f"{run.gigabytes:.2f}"]
        for name, run in runs.items()
    ]
    return Table(["all of Multi30K", "seconds", "ratio", "peak GB"], rows)


def measure_scale(setting: Setting) -> Table:
    full, folder, rows = setting.out / "full", setting.out / "scaled", []
    texts = {
        "en": (full / "mmt/train/source.txt").read_text("utf-8"),
        "de": (full / "mmt/train/reference.txt").read_text("utf-8"),
        "jsonl": mmt("inspect", full, "--split", "train", "--json").output,
    }
    for times in (1, 10):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for suffix, text in texts.items():
            (folder / f"p.{suffix}").write_text(text * times, "utf-8")
        data = folder / "data-bin"
        prepared = mmt(
            "prepare", "-s", "en", "-t", "de", "--trainpref", folder / "p", "--destdir", data
        )
        mmt("extract", data, *setting.extraction, "--allow-missing-images")
        # With no pass of the model to speak of, this is the time and the memory of starting.
        flags = ("--arch", "mmt_gru_coattention", "--grounding-weight", 1, "--batch-size", 1)
        started = train(
            data, *OURS, *flags, "--max-update", 1, "--no-save", "--valid-subset", "train"
        )
        cells = [f"{value:.2f}" for run in (prepared, started) for value in run[:2]]
        rows.append([f"{times * 29_000:,}", *cells])
    header = ["sentences", "prepare, seconds", "peak GB", "to the first update, seconds", "peak GB"]
    return Table(header, rows)
