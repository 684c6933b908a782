"""The ready translator's scores with the right picture, with none, and with a wrong one."""

import argparse
import random
import subprocess
from collections.abc import Mapping, Sequence
from itertools import starmap
from pathlib import Path

from benchmarks.ready.data import (
    OUT,
    Item,
    commute,
    commute_folder,
    data_folder,
    multi30k,
    multi30k_file,
)
from benchmarks.ready.remembering import prepared, remembering_model, translated
from fairseq_mmt.captions.model import ReadyModel
from fairseq_mmt.captions.requests import Translation
from fairseq_mmt.common.files import write_lines
from fairseq_mmt.research.experiments.provenance import commit, hardware

SEED = 1


def mmt(*words: object) -> None:
    print("\n$ fairseq-mmt", *words, flush=True)
    subprocess.run(["fairseq-mmt", *map(str, words)], check=True)


def with_wrong_pictures(items: Sequence[Item]) -> list[Item]:
    """Each gets the picture of another sentence, and never that of its own pair."""
    chance = random.Random(SEED)
    return [
        item._replace(image=chance.choice([e.image for e in items if e.sentence != item.sentence]))
        for item in items
    ]


def systems(model: ReadyModel, shown: Mapping[str, Sequence[Item]], folder: Path) -> list[str]:
    """Writes an output for each set of pictures, and returns the flags that give them to score."""
    for name, items in shown.items():
        found = translated(model, prepared(model, items))
        pairs = list(zip(items, found, strict=True))
        changed = [(item, each) for item, each in pairs if each.text != each.without_picture]
        read = [(item, e) for item, e in pairs if any(c.reason == "sentence" for c in e.changes)]
        write_lines(
            folder / "by-sentence.tsv", (f"{i.sentence}\t{e}\t{_words(e)}" for i, e in read)
        )
        write_lines(folder / name, found)
        write_lines(folder / "none", (each.without_picture for each in found))
        write_lines(folder / f"{name}-changed.tsv", starmap(_changed, changed))
        print(f"{folder.name}, {name}: {len(changed)} of {len(items)} sentences change")
        print(f"{sum(bool(each.notes) for each in found)} have a note")
        write_lines(folder / f"{name}-notes.tsv", (f"{e}\t{e.notes}" for e in found if e.notes))
    return [*(str(folder / name) for name in ("none", *shown)), "--baseline=none"]


def _words(found: Translation) -> str:
    return ", ".join(f"{each.instead_of} > {each.chosen}" for each in found.changes)


def _changed(item: Item, found: Translation) -> str:
    return f"{item.sentence}\t{found.without_picture}\t{found.text}"


def on_commute(lang: str) -> None:
    items, folder, pairs = commute(lang), OUT / f"commute-{lang}", commute_folder(lang)
    shown = {"picture": items, "wrong": with_wrong_pictures(items)}
    flags = systems(remembering_model(lang), shown, folder)
    flags += map(str, pairs.glob("zerommt.*"))
    write_lines(folder / "other.txt", (n for n, e in enumerate(items, 1) if not e.is_tuning))
    for subset in (
        ["--subset", folder / "other.txt"],
        ["--subset", pairs / "tuning_lines.txt"],
        [],
    ):
        mmt("score", "--commute", pairs, *flags, *subset)


def on_test_2016() -> None:
    folder, data = OUT / "test2016-de", data_folder()
    flags = systems(remembering_model("de"), {"picture": multi30k("test_2016_flickr")}, folder)
    references = multi30k_file("raw/test_2016_flickr.de")
    flags += ["--lang=de", f"--ref={references}"]
    mmt("score", *flags, "--tokenize", "13a")
    blind = data / "image_blind/test_2016_flickr.de"
    mmt(
        "study",
        "post-edits",
        blind,
        references,
        "--lang=de",
        "--write-subset",
        folder / "edited.txt",
    )
    for subset in ([], ["--subset", folder / "edited.txt"]):
        mmt("score", *flags, "--normalize", "--lta", data / "mlt/ENDE_MLTD_full.txt", *subset)


PARTS = {"de": lambda: on_commute("de"), "fr": lambda: on_commute("fr"), "test2016": on_test_2016}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    print(f"{hardware()}, commit {commit()}")
    for part in parser.parse_args().only:
        PARTS[part]()
