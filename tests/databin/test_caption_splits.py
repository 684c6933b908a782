"""prepare and add-split with the files that translate reads."""

# ruff: noqa: F811

import pytest

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.echo_translator import CASES, cases  # noqa: F401
from tests.helpers.files import lines_of, write

pytestmark = pytest.mark.quick
LANGS = ("-s", "en", "-t", "de")


def pictures_of(databin, split):
    known = {(CASES / f"{name}.jpg").read_bytes(): name for name in ("seal", "wax")}
    folders = SplitPhotos.of(DataBin.open(databin), [])
    names = lines_of(databin / "mmt" / split / "images.txt")
    return [known[folders.find(name).read_bytes()] for name in names]


def test_any_form_can_be_a_split(cases, tmp_path):
    sentences = {"train": "A hat.", "restval": "A cap.", "test": "A dog."}
    images = [
        {"filename": "wax.jpg", "split": part, "sentences": [{"raw": text, "DE": f"Ein {part}."}]}
        for part, text in sentences.items()
    ]
    parts, databin = write(cases / "parts.json", {"images": images}), tmp_path / "bin"
    others = ("dataset.parquet", "catalogue.xlsx", "sidecars")
    tests = ",".join(str(cases / name) for name in ("parts.json", *others))
    flags = ("--trainpref", parts, "--testpref", tests, "--tokenize", "--destdir", databin)
    mmt("prepare", *LANGS, *flags, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    stored = databin / "mmt"
    assert lines_of(stored / "train/source.txt") == ["a hat .", "a cap ."]
    assert lines_of(stored / "test/reference.txt") == ["ein test ."]
    assert [pictures_of(databin, f"test{n}") for n in (1, 2, 3)] == [["seal", "wax"]] * 3
    assert "has no references" in mmt("add-split", databin, "--pref", cases / "coco.json").out
    assert lines_of(stored / "coco/source.txt")[1:] == [
        "they checked the seal .",
        "a grey animal on the ice",
    ]
    assert pictures_of(databin, "coco") == ["wax", "seal", "seal"]
    table = write(tmp_path / "mine.csv", "text,translation,photo", "a hat,ein Hut,wax.jpg")
    mmt("add-split", databin, "--pref", table, "--target-column", "translation")
    assert lines_of(stored / "mine/reference.txt") == ["ein hut"] and pictures_of(
        databin, "mine"
    ) == ["wax"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["text,translation", "a,b"], "--target-column"),
        (["text,de", "a,b", "c,"], 'line 3: "de" is empty'),
        (["text,de", "a,b,c"], "line 2: the row has 3 cells"),
        (["text,de,image", "a,b,wax.jpg", "a,b,gone.jpg"], "1 of 2 photographs"),
    ],
)
def test_a_bad_row_stops_the_preparation(cases, lines, message):
    path = write(cases / "in.csv", *lines)
    assert message in mmt_refuses(
        "prepare", *LANGS, "--trainpref", path, "--destdir", cases / "bin"
    )
