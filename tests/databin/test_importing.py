"""Each imported format, written from our own extraction, gives that extraction back."""

import base64
import shutil

import h5py
import numpy as np
import pytest
import torch

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.links import LinkSet
from tests.databin.test_extraction import features
from tests.helpers.commands import mmt, mmt_refuses, train
from tests.helpers.files import lines_of, records_of, write
from tests.tasks.test_generating import Trap

ARCHS = {
    "grid": "mmt_gru_subregion",
    "pooled": "mmt_gru_gated_fusion",
    "regions": "mmt_gru_coattention",
}
NAMES = [f"train-{number}.png" for number in range(1, 71)]


def loss(databin, kind):
    flags = ("--max-epoch", 1, "--disable-validation", "--valid-subset", "train", "--no-save")
    result = train(databin, databin.with_name(f"{databin.name}-run"), ARCHS[kind], *flags)
    return result.logged("train")[0]["train_loss"]


@pytest.fixture(scope="session")
def ours(once, small_corpus):
    def make(folder):
        prefix = ("--trainpref", small_corpus / "train", "--images", small_corpus / "images")
        mmt("prepare", "-s", "en", "-t", "de", *prefix, "--destdir", folder / "data")
        mmt("extract", folder / "data", "--backbone", "builtin", "--features", *ARCHS)
        for kind in ARCHS:
            write(folder / kind, loss(folder / "data", kind))

    return once("extracted", make) / "data"


def pictures(ours):
    """Each picture's id, boxes, labels and region features, last to first."""
    links, values = LinkSet(DataBin.open(ours), "human").split("train"), features(ours)[:, 0]
    for at in reversed(range(70)):
        boxes, labels = (
            np.float32(links.boxes_of(at)),
            [r.label for r in links.sentence(at).regions],
        )
        yield f"train-{at + 1}", boxes, labels, np.float32(values[links.region_range(at)])


def as_npy(ours, kind, folder):
    values = features(ours, kind)
    shaped = values[:, 0] if kind == "pooled" else values.transpose(0, 2, 1).reshape(70, -1, 14, 14)
    np.save(folder / "train-resnet50.npy", shaped)
    return [folder / "train-resnet50.npy"]


def as_pth(ours, kind, folder):
    torch.save(torch.tensor(features(ours, kind)).float().flip(0), folder / "train.pth")
    return [folder / "train.pth", "--image-list", write(folder / "list.txt", *NAMES[::-1])]


def as_hdf5(ours, kind, folder):
    with h5py.File(folder / "all.hdf5", "w") as file:
        file["features"], file["ids"] = features(ours, kind)[::-1], [n[:-4] for n in NAMES[::-1]]
    return [folder / "all.hdf5"]


def as_tsv(ours, kind, folder):
    rows = [
        [
            name,
            "160",
            "120",
            str(len(boxes)),
            *(base64.b64encode(a[::-1].copy()).decode() for a in (boxes, values)),
        ]
        for name, boxes, _, values in pictures(ours)
    ]
    return [write(folder / "boxes.tsv", *map("\t".join, rows)), "--link-set", "human"]


def as_npz(ours, kind, folder):
    (folder / "npz").mkdir()
    for name, boxes, labels, values in pictures(ours):
        np.savez(folder / "npz" / f"{name}.npz", x=values, bbox=boxes, labels=labels)
    return [folder / "npz", "--link-set", "human"]


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        ("grid", as_npy),
        ("pooled", as_npy),
        ("grid", as_pth),
        ("pooled", as_hdf5),
        ("regions", as_tsv),
        ("regions", as_npz),
    ],
)
def test_an_import_trains_to_the_same_loss(ours, small_databin, tmp_path, kind, written):
    file, *flags = written(ours, kind, tmp_path)
    mmt("import-features", small_databin, file, "--split", "train", "--features", kind, *flags)
    assert np.array_equal(features(small_databin, kind), features(ours, kind))
    assert [loss(small_databin, kind)] == lines_of(ours.parent / kind)


def test_nouns_are_linked_to_imported_boxes(ours, small_databin, tmp_path, tagger):
    vectors = write(tmp_path / "v.vec", "hat 1 0", "beanie 1 0.1", "tree 0 1", "plant 0.1 1")
    flags = ("--split", "train", "--features", "regions", "--link", "--vectors", vectors)
    mmt("import-features", small_databin, as_npz(ours, "regions", tmp_path)[0], *flags)
    shown = mmt("inspect", small_databin, "--split", "train", "--link-set", "imported", "--json")
    pairs = {
        (record["words"][head], region["label"])
        for record in records_of(shown.out)
        for region in record["regions"]
        for head in region["heads"]
    }
    assert pairs == {("hat", "beanie"), ("hat", "sun hat"), ("tree", "plant")}


def test_rows_are_never_guessed_and_no_pickle_runs(ours, small_databin, tmp_path):
    def message(file, *flags, split="train"):
        flags += ("--split", split, "--features", "pooled")
        return mmt_refuses("import-features", small_databin, file, *flags)

    (npy,), (pth, *listed) = as_npy(ours, "pooled", tmp_path), as_pth(ours, "pooled", tmp_path)
    assert "Give --image-list" in message(pth)
    assert "made for another text" in message(npy, split="valid")
    assert "lacks 9 pictures" in message(pth, *listed, split="valid")
    test_2016 = shutil.copy(listed[1], tmp_path / "test_2016_flickr.txt")
    assert "holds test_2017" in message(
        shutil.copy(pth, tmp_path / "test1.pth"), listed[0], test_2016
    )
    torch.save(Trap(tmp_path / "ran"), pth)
    assert "could run code" in message(pth, *listed) and not (tmp_path / "ran").exists()
    np.save(npy, np.full((70, 4), np.nan))
    assert "not finite" in message(npy)
    npy.write_bytes(npy.read_bytes()[:-9])
    assert "cut short" in message(npy)
    assert DataBin.open(small_databin).manifest.features == {}


def test_visual_genome_becomes_an_own_corpus(tmp_path):
    path = write(tmp_path / "vg.tsv", '11\t5\t6\t20\t30\ta "red hat\tलाल टोपी')
    mmt("import-visual-genome", path, "-t", "hi", "--prefix", tmp_path / "p")
    mmt(
        "prepare",
        "-s",
        "en",
        "-t",
        "hi",
        "--trainpref",
        tmp_path / "p",
        "--destdir",
        tmp_path / "out",
    )
    found = mmt("inspect", tmp_path / "out", "--split", "train", "--json").json()
    assert (found["image"], found["regions"][0]["box"]) == ("11.jpg", [5, 6, 25, 36])
    assert lines_of(tmp_path / "p.hi") == ["लाल टोपी"]
