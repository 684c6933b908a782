"""add-split corrects, replaces and removes splits, and a pipeline leaves them in place."""

import json
import os
import shlex
import shutil

import pytest
from PIL import Image

from fairseq_mmt.cli.main import main
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.corpora.multi30k import read_image_list
from fairseq_mmt.databin.steps.link_sets import store_link_set
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import NO_ROW, FeatureKind, read_features
from fairseq_mmt.databin.stored.input_arrays import SplitTables
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import LinkMaker
from fairseq_mmt.databin.stored.ownership import foreign_files
from fairseq_mmt.databin.stored.splits import StoredSplit
from tests.helpers.files import lines_of, records_of, write

pytestmark = pytest.mark.quick
BUILTIN = ("--backbone", "builtin", "--features", "regions", "pooled", "--crop-size", 32)
BOX = {"box": [1, 1, 20, 20], "label": "beanie", "tokens": [0, 1]}


def picture(path, colour):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (32, 32), colour).save(path)


def text(prefix, images, source="A hat.", target="Ein Hut.", region=BOX):
    write(prefix.with_suffix(".en"), *[source] * len(images))
    write(prefix.with_suffix(".de"), *[target] * len(images))
    write(prefix.with_suffix(".jsonl"), *({"image": n, "regions": [region]} for n in images))
    return prefix


def corpus_flags(folder):
    flags = {f"{split}pref": str(folder / split) for split in ("train", "valid", "test")}
    return flags | {"images": str(folder / "images"), "tokenize": "true"}


@pytest.fixture
def data(driver, tmp_path):
    """With features, and beside it the text "new" of two photographs in a folder of their own."""
    for split, colour in (("train", "red"), ("valid", "blue"), ("test", "green")):
        picture(tmp_path / f"images/{split}.png", colour)
        text(tmp_path / split, [f"{split}.png"])
    flags = [word for pair in corpus_flags(tmp_path).items() for word in (f"--{pair[0]}", pair[1])]
    driver("prepare", "-s", "en", "-t", "de", *flags[:-1], "--destdir", tmp_path / "data")
    driver("extract", tmp_path / "data", *BUILTIN)
    picture(tmp_path / "more/a.png", "white")
    picture(tmp_path / "more/b.png", "black")
    text(tmp_path / "new", ["a.png", "b.png"], "A zebra.")
    return tmp_path / "data"


def pooled(data, split="new"):
    values, rows = read_features(DataBin.open(data), FeatureKind("pooled", HUMAN), split, "a test")
    return [None if row == NO_ROW else values[row].tobytes() for row in rows]


def sentences(data, split="new"):
    return list(LinkSet(DataBin.open(data), HUMAN).split(split))


def follow(driver, hint, **values):
    words = shlex.split(hint[hint.rindex("fairseq-mmt ") :].splitlines()[0])
    return driver(*(values.get(word, word) for word in words[1:]))


def test_a_number_after_a_pictures_name_is_understood_in_either_file(driver, data, tmp_path):
    text(tmp_path / "new", ["a.png#367178", "b.png#0"])
    driver("add-split", data, "--pref", tmp_path / "new", "--images", tmp_path / "more")
    assert [each.image for each in sentences(data)] == ["a.png", "b.png"]
    listed = write(tmp_path / "list", "a.png#1", "no #3.png", "17#0")
    assert read_image_list(listed) == ["a.png", "no #3.png", "17"]


def test_corrected_files_take_the_place_of_the_stored_ones(driver, data, tmp_path):
    words = ("add-split", data, "--pref", tmp_path / "new", "--images", tmp_path / "more")
    driver(*words)
    before, other = pooled(data), (sentences(data, "test"), pooled(data, "test"))
    text(tmp_path / "new", ["a.png", "b.png"], "A zebra.", region=BOX | {"label": "cap"})
    driver(*words)
    assert sentences(data)[0].regions[0].label == "cap"
    text(tmp_path / "new", ["b.png", "a.png"], "A Zebra.", "Ein Zebra.")
    driver(*words)
    stored = StoredSplit(DataBin.open(data), "new")
    assert (stored.raw("source")[0], stored.references[0]) == ("A Zebra.", "ein zebra .")
    assert pooled(data) == before[::-1]
    picture(tmp_path / "more/b.png", "white")
    (tmp_path / "new.de").unlink()
    driver(*words)
    assert pooled(data) == [before[0]] * 2 and not (data / "new.en-de.de.bin").exists()
    assert (sentences(data, "test"), pooled(data, "test")) == other
    assert not list(foreign_files(data))


def test_a_split_is_replaced_on_request_and_removed_without_a_trace(driver, data, tmp_path):
    before = DataBin.open(data).manifest
    words = ("add-split", data, "test", "--pref", tmp_path / "new", "--images", tmp_path / "more")
    assert "--replace" in driver(*words, status=1).err
    assert DataBin.open(data).manifest == before
    driver(*words, "--replace")
    assert len(pooled(data, "test")) == 2
    (data / "mmt/test/source.txt").write_text("damaged")
    driver("add-split", data, "test", "--remove")
    assert DataBin.open(data).splits == ["train", "valid"] and not list(data.rglob("test*"))
    assert pooled(data, "valid") and not list(foreign_files(data))
    assert "training needs" in driver("add-split", data, "train", "--remove", status=1).err


@pytest.mark.parametrize("name", ["valid2", "valid2017_coco", "Train", "train1", "TEST", "links"])
def test_a_name_that_would_break_the_data_bin_is_refused(driver, data, tmp_path, name):
    assert name in driver("add-split", data, name, "--pref", tmp_path / "test", status=1).err


def test_photographs_can_come_later_and_a_few_at_a_time(driver, data, tmp_path):
    said = driver("add-split", data, "--pref", tmp_path / "new", "--allow-missing-images").out
    driver("extract", data, *BUILTIN)
    tables = SplitTables(DataBin.open(data), HUMAN, "a model", "new", sizes={"regions": 3})
    assert tables.features("regions").rows.tolist() == [NO_ROW, NO_ROW]
    late = shutil.move(tmp_path / "more/b.png", tmp_path)
    follow(driver, said, DIR=tmp_path / "more")
    assert [each is None for each in pooled(data)] == [False, True]
    shutil.move(late, (tmp_path / "more").rename(tmp_path / "moved"))
    driver("add-split", data, "new", "--images", tmp_path / "moved")
    assert None not in pooled(data)


def test_a_split_of_bare_text_can_be_told_its_pictures(driver, data, tmp_path):
    (tmp_path / "new.jsonl").unlink()
    driver("add-split", data, "--pref", tmp_path / "new")
    words = ("add-split", data, "new", "--images", tmp_path / "more")
    assert "--image-list" in driver(*words, status=1).err
    driver(*words, "--image-list", write(tmp_path / "list", "a.png", "b.png"), "--no-detect")
    assert len(set(pooled(data)) - {None}) == 2


@pytest.mark.parametrize("is_released", [False, True])
def test_a_grid_keeps_added_splits_whatever_it_makes_again(
    driver, data, tmp_path, monkeypatch, is_released
):
    def in_this_process(words, *_):
        assert main([*map(str, words[1:])]) == 0

    monkeypatch.setattr("fairseq_mmt.research.experiments.data_plan.run_command", in_this_process)
    own = {"prepare": corpus_flags(tmp_path), "extract": {"backbone": "builtin"}}
    runs = [{"data": "own", "langs": "de", "systems": "decoder_init"}]
    grid = {"out": str(tmp_path), "data": {"own": own}, "runs": runs}
    data = tmp_path / "own-de/data-bin"

    def prepared(status=0):
        return driver("experiment", write(tmp_path / "grid.yaml", grid), "--prepare", status=status)

    prepared()
    driver("add-split", data, "--pref", tmp_path / "new", "--images", tmp_path / "more")
    found, made_by = {"new": sentences(data)[::-1]}, LinkMaker(imported="a detector")
    list(store_link_set(DataBin.open(data), "auto", found, made_by, Origin()))
    driver("extract", data, *BUILTIN[:4], "--link-set", "auto", "--splits", "new")
    if is_released:
        manifest = json.loads((data / "mmt/manifest.json").read_text())
        for entry in manifest["splits"].values():
            entry.pop("added_from", None), entry.pop("photographs", None)
        write(data / "mmt/manifest.json", manifest)
    before = sentences(data), pooled(data), StoredSplit(DataBin.open(data), "new").raw("source")

    write(tmp_path / "train.de", *lines_of(tmp_path / "train.de"), "")  # the same text
    assert "nothing in it is lost" in prepared().out
    text(tmp_path / "train", ["train.png"], "A zebra.")
    del own["prepare"]["testpref"]
    prepared()
    after = DataBin.open(data)
    assert after.splits == ["train", "valid", "new"] and not list(foreign_files(data))
    assert (sentences(data), pooled(data), StoredSplit(after, "new").raw("source")) == before
    assert (data / "new.en-de.en.bin").read_bytes() == 2 * (
        data / "train.en-de.en.bin"
    ).read_bytes()
    assert len(read_features(after, FeatureKind("regions", "auto"), "new", "a test").rows) == 2
    shown = records_of(driver("inspect", data, "--split", "new", "--json").out)
    assert [each["image"] for each in shown] == ["a.png", "b.png"]

    flags = [word for pair in own["prepare"].items() for word in (f"--{pair[0]}", pair[1])][:-2]
    words = (
        "prepare",
        "-s",
        "en",
        "-t",
        "de",
        *flags,
        "--destdir",
        data,
        "--update",
        "--overwrite",
    )
    follow(driver, driver(*words, status=1).err)  # without --tokenize, it would not fit
    driver(*words)
    assert DataBin.open(data).splits == ["train", "valid"]


def test_a_copy_made_of_links_leaves_its_original_alone(driver, data, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}

    before, copy = contents(), tmp_path / "copy"
    shutil.copytree(data, copy, copy_function=os.symlink)
    driver("add-split", copy, "new", "--pref", tmp_path / "new", "--images", tmp_path / "more")
    driver("extract", copy, *BUILTIN[:-1], 48)
    assert contents() == before and "new" in DataBin.open(copy).splits
