"""The captions that the ready translator is measured on."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.files import plain_or_gzipped, read_lines

OUT = Path("runs/ready")


class Item(NamedTuple):
    sentence: str
    image: Path
    reference: str
    incorrect: str = ""
    is_tuning: bool = False


def data_folder() -> Path:
    if "MMT_DATA" not in os.environ:
        sys.exit("set MMT_DATA to the folder that docs/research/multi30k.md describes")
    return Path(os.environ["MMT_DATA"])


def commute_folder(lang: str) -> Path:
    return data_folder() / "commute_pictures" / f"en-{lang}"


def commute(lang: str) -> list[Item]:
    folder = commute_folder(lang)
    names = ("src.en", "img.order", f"correct.{lang}", f"incorrect.{lang}")
    tuning = set(map(int, read_lines(folder / "tuning_lines.txt")))
    rows = zip(*(read_lines(folder / name) for name in names), strict=True)
    return [
        Item(sentence, folder.parent / "images" / image, right, wrong, line in tuning)
        for line, (sentence, image, right, wrong) in enumerate(rows, 1)
    ]


def multi30k_file(name: str) -> Path:
    return plain_or_gzipped(data_folder() / "multi30k/data/task1" / name)


def multi30k(split: str, lang: str = "de") -> list[Item]:
    """The sentences whose photograph is at hand."""
    names = (f"raw/{split}.en", f"image_splits/{split}.txt", f"raw/{split}.{lang}")
    rows = zip(*(read_lines(multi30k_file(name)) for name in names), strict=True)
    folders = [data_folder() / name for name in ("flickr30k_images", "flickr30k_test_2016")]
    return [
        Item(sentence, found[0], reference)
        for sentence, image, reference in rows
        if (found := [folder / image for folder in folders if (folder / image).exists()])
    ]
