"""Makes what a run of a grid needs in its data-bin, once, however many jobs ask at a time."""

import glob
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from fairseq_mmt.corpus.databin import FOLDER
from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.experiments.commands import run_command
from fairseq_mmt.experiments.grid import Cell, Grid
from fairseq_mmt.support.files import fingerprint, write_text

_FEATURES = ("regions", "grid", "pooled")


def make_data(grid: Grid, cell: Cell) -> None:
    databin = grid.databin(cell)
    databin.parent.mkdir(parents=True, exist_ok=True)
    # Inside the data-bin, so that preparing it again forgets every later step.
    record = databin / FOLDER / "steps.json"
    # One lock for the grid, since its languages share the cache.
    with FileLock(grid.out / ".data.lock"):
        done = json.loads(record.read_bytes()) if record.exists() else {}
        for name, words, state in _steps(grid, cell):
            if done.get(name) != state:
                run_command(["fairseq-mmt", *words], databin.with_name("data.log"), "")
                done = {name: state} if name == "prepare" else done | {name: state}
                write_text(record, json.dumps(done))


def _steps(grid: Grid, cell: Cell) -> Iterator[tuple[str, list[object], str]]:
    """Each step's name, its command, and a fingerprint of all that it is made from."""
    data, databin, needs = cell.data, grid.databin(cell), cell.system.needs
    cache, links = ["--cache", grid.out / "cache"], ["--link-set", cell.links]
    langs = ["-s", grid.source_lang, "-t", cell.lang]
    prepare = ["prepare", *langs, *data.prepare, "--destdir", databin, "--overwrite"]
    yield "prepare", prepare, _state([*langs, *data.prepare])
    vectors, boxes = _state([data.vectors]), ""
    if data.vectors:
        yield "vectors", ["vectors", databin, data.vectors], vectors
    if cell.links != HUMAN:
        boxes = _state([*data.detect, vectors])
        yield "detect", ["detect", databin, *links, *data.detect, *cache], boxes
    features = _state(data.extract)
    for kind in filter(_FEATURES.__contains__, needs):
        words = ["extract", databin, "--features", kind, *data.extract, *cache]
        if kind == "regions":
            yield f"regions.{cell.links}", words + links, boxes + features
        else:
            yield kind, words, features
    if "cca" in needs:
        yield f"cca.{cell.links}", ["cca", databin, *links], vectors + boxes + features


def _state(words: Sequence[str]) -> str:
    """Of the words, and of the size and age of each file that they name or are a prefix of."""
    files = []
    for name in (name for word in words for name in word.split(",") if name):
        path = Path(name)
        found = path.rglob("*") if path.is_dir() else map(Path, glob.glob(f"{glob.escape(name)}.*"))
        files += sorted(
            each for each in (path, *found) if each.is_file() and ".git" not in each.parts
        )
    return fingerprint(words, [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
