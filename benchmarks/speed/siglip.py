"""``extract`` with SigLIP beside another checkout's, and what each one's features can tell.

A linear classifier names each training box's head word from its features, on unseen photographs.
"""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold

from benchmarks.speed.processes import mmt, mmt_of
from benchmarks.speed.setting import Setting
from fairseq_mmt.captions.settings import IMAGE_TEXT_MODEL
from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind, read_features
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet

PHOTOGRAPHS, WORDS = 1000, 50


def _prepared(setting: Setting, folder: Path) -> Path:
    photos = setting.out / "photos"
    texts = {
        "en": read_lines(photos / "mmt/train/source.txt"),
        "de": read_lines(photos / "mmt/train/reference.txt"),
        "jsonl": mmt("inspect", photos, "--split", "train", "--json").output.splitlines(),
    }
    shutil.rmtree(folder, ignore_errors=True)
    for suffix, lines in texts.items():
        write_lines(folder / f"p.{suffix}", lines[:PHOTOGRAPHS])
    flags = ("--trainpref", folder / "p", "--images", setting.images)
    flags += ("-s", "en", "-t", "de", "--destdir", folder / "data-bin")
    mmt_of(setting.other or Path.cwd(), "prepare", *flags)  # in a format that both can read
    return folder / "data-bin"


def _boxes(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, head word and sentence of each box that has one of the commonest words."""
    databin = DataBin.open(path)
    stored = read_features(databin, FeatureKind("regions", HUMAN), "train", "")
    named = [
        (sentence.words[region.heads[0]] if region.heads else "", number)
        for number, sentence in enumerate(LinkSet(databin, HUMAN).split("train"))
        for region in sentence.regions
    ]
    words, sentences = map(np.array, zip(*named, strict=True))
    common = [word for word, _ in Counter(filter(None, words)).most_common(WORDS)]
    kept = np.isin(words, common) & (stored.rows >= 0)
    return stored.values[stored.rows[kept], 0].astype(np.float32), words[kept], sentences[kept]


def _accuracy(
    trained_on: np.ndarray, used_on: np.ndarray, words: np.ndarray, groups: np.ndarray
) -> float:
    right = 0
    for train, test in GroupKFold(5).split(words, groups=groups):
        classifier = RidgeClassifier(alpha=1000).fit(trained_on[train], words[train])
        right += (classifier.predict(used_on[test]) == words[test]).sum()
    return 100 * right / len(words)


def measure(setting: Setting) -> Table:
    """Without --other, this checkout's ``--autocast off`` takes its place."""
    folder = (setting.out / "siglip").resolve()
    prepared, runs, features = _prepared(setting, folder), [], []
    flags = ("--backbone", IMAGE_TEXT_MODEL, "--region-mode", "roi", "--cpu")
    for checkout, more in ((setting.other or Path.cwd(), ("--autocast", "off")), (Path.cwd(), ())):
        data = shutil.copytree(prepared, folder / f"extracted-{len(runs)}")
        runs.append(mmt_of(checkout, "extract", data, *flags, *more))
        values, words, sentences = _boxes(data)
        features.append(values)
    rows = [
        [
            name,
            f"{PHOTOGRAPHS / run.seconds:.1f}",
            f"{runs[0].seconds / run.seconds:.2f}",
            f"{run.gigabytes:.2f}",
            *(
                f"{_accuracy(train, values, words, sentences):.1f}"
                for train in (values, features[0])
            ),
        ]
        for name, run, values in zip(("fp32", "int8"), runs, features, strict=True)
    ]
    commonest = 100 * max(Counter(words).values()) / len(words)
    note = f"{len(words):,} boxes of {WORDS} words. The commonest word names {commonest:.1f}%."
    header = ["SigLIP", "photographs/s", "ratio", "peak GB", "% named", "if trained on fp32"]
    return Table(header, rows, [note])
