"""Multi30K and Entities: a made-up miniature in their layout, and the real files."""

import os
import shutil
import subprocess
import zipfile
from collections import Counter

import pytest

from tests.helpers.commands import PACKAGE, mmt, mmt_refuses
from tests.helpers.files import records_of, write

CAPTIONS = (
    "[/EN#9/other Something] else .",
    "[/EN#1/people Two men] hold [/EN#2/clothing/other a girl 's T-shirt] & [/EN#3/scene rain] .",
)
BOX = "<bndbox><xmin>{}</xmin><ymin>1</ymin><xmax>{}</xmax><ymax>50</ymax></bndbox>"
XML = (
    "<annotation><size><width>100</width><height>50</height></size>"
    f"<object><name>1</name>{BOX.format(1, 20)}</object>"
    f"<object><name>1</name>{BOX.format(31, 103)}</object>"
    f"<object><name>2</name>{BOX.format(11, 15)}</object>"
    "<object><name>3</name><nobndbox>1</nobndbox></object></annotation>"
)
SENTENCE = "two men hold a girl &apos;s t-shirt &amp; amp ; rain ."


@pytest.fixture
def miniature(tmp_path):
    task = tmp_path / "multi30k/data/task1"
    for name, image in (("train", "7.jpg"), ("test_2017_mscoco", "c.jpg#12")):
        write(task / f"image_splits/{name}.txt", image)
        write(task / f"tok/{name}.lc.norm.tok.en", SENTENCE)
    write(task / "tok/train.lc.norm.tok.de", "zwei männer")
    write(tmp_path / "entities/Sentences/7.txt", *CAPTIONS)
    write(tmp_path / "entities/Annotations/7.xml", XML)
    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        for name in ("Sentences/7.txt", "Annotations/7.xml"):
            archive.write(tmp_path / "entities" / name, f"annotations/{name}")
            archive.writestr(f"__MACOSX/annotations/{name.replace('/', '/._')}", b"\0\5\26\7")
    flags = ["--multi30k", tmp_path / "multi30k", "--destdir", tmp_path / "out"]
    return ["prepare", "-s", "en", "-t", "de", *flags, "--entities"]


@pytest.mark.parametrize("entities", ["entities", "mac.zip"])
def test_phrases_land_on_their_tokens(miniature, tmp_path, entities):
    assert "test_2017_mscoco has no links" in mmt(*miniature, tmp_path / entities).out
    found = mmt("inspect", tmp_path / "out", "--split", "train", "--json").json()
    assert found["regions"] == [
        {"box": [0, 0, 20, 50], "label": "person", "tokens": [0, 1], "heads": [1]},
        {"box": [30, 0, 100, 50], "label": "person", "tokens": [0, 1], "heads": [1]},
        {"box": [10, 0, 15, 50], "label": "clothing/other", "tokens": [3, 4, 5, 6], "heads": [6]},
    ]
    other = mmt("inspect", tmp_path / "out", "--split", "test_2017_mscoco", "--json").json()
    assert (other["image"], other["regions"]) == ("c.jpg", [])


def test_a_sentence_that_matches_no_caption_is_refused(miniature, tmp_path):
    write(tmp_path / "entities/Sentences/7.txt", CAPTIONS[0])
    assert "line 1: the sentence matches no caption" in mmt_refuses(
        *miniature, tmp_path / "entities"
    )
    assert not (tmp_path / "out").exists()


def test_the_download_script_clones_both(miniature, tmp_path):
    shutil.copy(tmp_path / "mac.zip", tmp_path / "entities/annotations.zip")
    for name in ("multi30k", "entities"):
        git = ["git", "-C", tmp_path / name, "-c", "user.name=test", "-c", "user.email=t@invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "files"]):
            subprocess.run([*git, *words], check=True, capture_output=True)

    def download(folder, entities):
        urls = {"MULTI30K_URL": (tmp_path / "multi30k").as_uri(), "ENTITIES_URL": entities.as_uri()}
        words = ["bash", PACKAGE.parent / "preprocess/download_multi30k.sh", folder]
        return subprocess.run(words, env=os.environ | urls, capture_output=True, text=True)

    failed = download(tmp_path / "data", tmp_path / "nowhere")
    assert failed.returncode and os.listdir(tmp_path / "data") == ["multi30k"]
    assert "Request" in download(tmp_path / "data", tmp_path / "entities").stdout
    mmt(*miniature, tmp_path / "data/flickr30k_entities", "--multi30k", tmp_path / "data/multi30k")


@pytest.mark.parametrize(
    ("split", "expected"), [("valid", (1014, 2834, 624, 3)), ("test", (1000, 2836, 641, 3))]
)
def test_the_real_links_have_the_known_counts(multi30k, split, expected):
    records = records_of(mmt("inspect", multi30k, "--split", split, "--json").out)
    boxes = Counter(
        (line, head)
        for line, record in enumerate(records)
        for region in record["regions"]
        for head in region["heads"]
    )
    several, boxless = sum(n > 1 for n in boxes.values()), sum(not r["regions"] for r in records)
    assert (len(records), len(boxes), several, boxless) == expected
