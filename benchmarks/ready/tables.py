"""A table through ``translate``, beside another checkout and beside bare CTranslate2.

Each figure is of a whole command, with its start. It needs a quiet machine.
"""

import argparse
import csv
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.ready.data import multi30k, multi30k_file
from benchmarks.speed.processes import Watched, mmt_of, watch
from fairseq_mmt.captions.engines.conversion import converted
from fairseq_mmt.captions.settings import TEXT_MODEL, ReadySettings
from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.files import read_lines, write_lines
from fairseq_mmt.common.threads import workers_and_threads
from fairseq_mmt.research.experiments.provenance import commit, hardware

CACHES = ("empty", "full")
# The whole file in one call, which sorts it by length. No other batch size was faster.
BARE = """
import sys, ctranslate2, tokenizers
folder, path, beam, workers, threads = sys.argv[1:3] + [*map(int, sys.argv[3:])]
pieces = tokenizers.Tokenizer.from_file(f"{folder}/source/tokenizer.json")
network = ctranslate2.Translator(
    f"{folder}/model", compute_type="int8_float32", inter_threads=workers, intra_threads=threads
)
sources = [pieces.encode(f"translate English to German: {s.strip()}").tokens for s in open(path)]
batches = {"max_batch_size": 1024, "batch_type": "tokens"}
for result in network.translate_batch(sources, beam_size=beam, **batches):
    print(pieces.decoder.decode(result.hypotheses[0]))
"""


@contextmanager
def empty_word_cache() -> Iterator[None]:
    """The converted models are at hand, but no word has been embedded."""
    with tempfile.TemporaryDirectory() as folder:
        (cache := Path(folder, cache_folder().name)).mkdir()
        for part in cache_folder().iterdir():
            if part.name != "word-vectors":
                (cache / part.name).symlink_to(part)
        with patch.dict(os.environ, XDG_CACHE_HOME=folder, HF_HUB_CACHE=HF_HUB_CACHE):
            yield


def translate(root: Path, *flags: object) -> Watched:
    return mmt_of(root, "translate", "en-de", "--cpu", *flags)


def twice(root: Path, table: Path) -> list[Watched]:
    """With the word cache empty, and again."""
    with empty_word_cache():
        return [translate(root, "--input", table) for _ in CACHES]


def measure_photographs(folder: Path, rows: int, other: Path) -> None:
    """Each row has a photograph of its own."""
    table, items = folder / "rows.csv", multi30k("test_2016_flickr")[:rows]
    with table.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("sentence", "image"), *(item[:2] for item in items)])
    for root in (Path.cwd(), other):  # the first time converts the models
        *_, one = (translate(root, "A dog runs.", "--image", items[0].image) for _ in CACHES)
        print(f"one caption in {root.name}: {one.seconds:.1f} s, {one.gigabytes:.2f} GB")
    for cache, own, theirs in zip(
        CACHES, twice(Path.cwd(), table), twice(other, table), strict=True
    ):
        print(
            f"{rows} rows with photographs, word cache {cache}: {rows / own.seconds:.1f} a second "
            f"against {rows / theirs.seconds:.1f}, or {theirs.seconds / own.seconds:.2f} times. "
            f"Peak GB: {own.gigabytes:.2f} against {theirs.gigabytes:.2f}.",
            flush=True,
        )


def measure_text(folder: Path, sentences: Sequence[str]) -> None:
    write_lines(table := folder / "rows.txt", sentences)
    model = converted(TEXT_MODEL, lambda place: place)
    bare = watch(
        sys.executable, "-c", BARE, model, table, ReadySettings.beam, *workers_and_threads()
    )
    for cache, own in zip(CACHES, twice(Path.cwd(), table), strict=True):
        print(
            f"{len(sentences):,} rows of text, word cache {cache}: "
            f"{len(sentences) / own.seconds:.1f} a second, in {own.processor_seconds:.0f} s of the "
            f"processor. That is {own.processor_seconds / bare.processor_seconds:.2f} times bare "
            f"CTranslate2's {bare.processor_seconds:.0f} s. Peak GB: {own.gigabytes:.2f}.",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", type=Path, help="a checkout of another commit, for photographs")
    parser.add_argument("--photographs", type=int, default=256, help="rows of test 2016")
    parser.add_argument("--text", type=int, default=1000, help="rows of test 2018")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    with tempfile.TemporaryDirectory() as folder:
        if args.other:
            measure_photographs(Path(folder), args.photographs, args.other.resolve())
        if args.text:
            sentences = read_lines(multi30k_file("raw/test_2018_flickr.en"))
            measure_text(Path(folder), sentences[: args.text])


if __name__ == "__main__":
    main()
