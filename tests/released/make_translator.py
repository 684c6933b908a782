"""Stores what ``translate --output`` and ``serve`` keep: corrections, a journal and a review.

Run it with a release's own code, and give it the folder to fill. The translator only shouts.
"""

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[2]))

from PIL import Image

from fairseq_mmt.cli.main import main
from tests.helpers.files import write
from tests.helpers.served import Shouter, running

PICTURE_TIME = 1_700_000_000  # a journal knows a picture by its time, which git does not keep
TABLE = ["id,sentence,image", "1,a seal,seal.png", "2,a seal,wax.png", "3,a hat,", "4,a hat,"]
JOBS = {
    "out.csv": ("--input", "in.csv"),
    "replaced.csv": ("--input", "in.csv", "--replace"),
    "out.jsonl": ("--input", "in.csv", "--json"),
    "out.txt": ("--input", "in.txt"),
}


def translate(*words):
    with patch("fairseq_mmt.cli.translate.load_translator", lambda args: Shouter()):
        return main(["translate", "en-de", *words])


def correct_last(path, old, new):
    """In the last line that has it."""
    lines = path.read_bytes().split(b"\n")
    at = max(at for at, line in enumerate(lines) if old in line)
    lines[at] = lines[at].replace(old, new, 1)
    path.write_bytes(b"\n".join(lines))


def store_outputs():
    """Each has a correction that a second run has taken over."""
    for name, flags in JOBS.items():
        translate(*flags, "--output", name)
        correct_last(Path(name), b"A HAT", b"Ein Hut")
        translate(*flags, "--output", name)


def store_journal():
    """Of a job that was stopped before it had an output."""
    with patch("fairseq_mmt.captions.jobs.saving.put_in_place", side_effect=KeyboardInterrupt):
        translate("--input", "in.csv", "--output", "stopped.csv")


def store_review():
    """An edited row, an accepted one, an edit of a twin, and one that is set aside."""
    with running(Path("reviews"), Shouter()) as client:
        pictures = {name: Path(name) for name in ("seal.png", "wax.png")}
        review = client.review({"in.csv": "\n".join([*TABLE, "5,a cap,"]), **pictures})
        seal, wax, _, hat, cap = review.rows()
        review.edit(seal, "Eine Robbe", is_accepted=True)
        review.edit(wax, "A Siegel", is_accepted=True)
        review.edit(hat, "Ein Hut")
        review.edit(cap, "Eine Kappe")
        review.upload({"in.csv": "\n".join(TABLE)})
        review.rows()


if __name__ == "__main__":
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    for picture, colour in (("seal.png", "skyblue"), ("wax.png", "brown")):
        Image.new("RGB", (8, 8), colour).save(picture)
        os.utime(picture, (PICTURE_TIME, PICTURE_TIME))
    write(Path("in.csv"), *TABLE)
    write(Path("in.txt"), "a dog", "a hat", "a cap")
    store_outputs()
    store_journal()
    store_review()
