"""The ready translator's time and memory, beside transformers' generate. Needs a quiet machine."""

import argparse
import csv
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.ready.data import OUT, commute, multi30k, multi30k_file
from fairseq_mmt import Request, Translator
from fairseq_mmt.captions.settings import TEXT_MODEL, ReadySettings
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.research.experiments.provenance import commit, hardware

SENTENCES, BATCHED, ROWS = 30, 128, 10_000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def plain_generate() -> Callable[[Sequence[str]], object]:
    import transformers

    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(TEXT_MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEXT_MODEL)

    def generate(sentences: Sequence[str]) -> object:
        texts = [f"translate English to German: {each}" for each in sentences]
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        found = network.generate(**inputs, num_beams=ReadySettings.beam, max_new_tokens=100)
        return tokenizer.batch_decode(found, skip_special_tokens=True)

    return generate


def measure_time() -> None:
    """The two take turns, so that a machine's drift falls on both."""
    ours, generate, val = Translator.load("en-de", cpu=True), plain_generate(), multi30k("val")
    for name, items in (("val", val[:SENTENCES]), ("CoMMuTE", commute("de")[:SENTENCES])):
        for item in items:  # so that the words' embeddings are cached
            ours.translate(item.sentence, item.image)
        generate([items[0].sentence])
        times = [
            (
                seconds(lambda e=e: ours.translate(e.sentence, e.image)),
                seconds(lambda e=e: generate([e.sentence])),
            )
            for e in items
        ]
        for average in (statistics.mean, statistics.median):
            own, plain = map(average, zip(*times, strict=True))
            print(f"{name}, {average.__name__}: {own:.2f} s with a picture, generate {plain:.2f}")
    own = plain = 0.0
    for start in range(0, BATCHED, 32):
        batch = [item.sentence for item in val[start : start + 32]]
        own += seconds(lambda b=batch: list(ours.translate_all(map(Request, b))))
        plain += seconds(lambda b=batch: generate(b))
    print(
        f"batches of 32, text alone: {BATCHED / own:.1f} a second, generate {BATCHED / plain:.1f}"
    )


def measure_start() -> None:
    """Cold is after the download, with the model not yet converted and no word embedded."""
    item = next(each for each in commute("de") if each.sentence == "They checked the seal.")
    words = ["fairseq-mmt", "translate", "en-de", item.sentence]
    from huggingface_hub.constants import HF_HUB_CACHE

    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "XDG_CACHE_HOME": cache, "HF_HUB_CACHE": HF_HUB_CACHE}
        for name, more in (
            ("cold", ["--image", item.image]),
            ("warm", ["--image", item.image]),
            ("warm, no picture", []),
        ):
            taken = seconds(
                lambda more=more: subprocess.run(
                    [*words, *more], env=env, check=True, capture_output=True
                )
            )
            print(f"first translation, {name}: {taken:.1f} s")


def measure_memory(beam: int) -> None:
    """Every 50th row is of val, with its photograph. The others are training sentences' ends."""
    sentences = read_lines(multi30k_file("raw/train.en"))
    short = dict.fromkeys(" ".join(each.split()[-3:]) for each in sentences)
    plain, pictured = iter(short), cycle(multi30k("val"))
    table = OUT / "rows.csv"
    OUT.mkdir(parents=True, exist_ok=True)
    with table.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["sentence", "image"])
        for _ in range(ROWS // 50):
            writer.writerows([next(pictured)[:2], *([each, ""] for each in islice(plain, 49))])
    words = ["fairseq-mmt", "translate", "en-de", "--input", table, "--beam", str(beam)]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        for row, _ in enumerate(job.stdout):
            if row in (100, 1000, 2500, 5000, 7500, ROWS - 50):
                status = Path(f"/proc/{job.pid}/status").read_text()
                now, peak = (
                    int(re.search(rf"{key}:\s*(\d+)", status)[1]) * 1024 / 1e9
                    for key in ("VmRSS", "VmHWM")
                )
                taken = f"{row:,} rows in {time.perf_counter() - start:.0f} s"
                print(f"{taken}: {now:.2f} GB, and {peak:.2f} GB at the peak", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["time", "start", "memory"])
    parser.add_argument("--beam", type=int, default=ReadySettings.beam, help="for memory")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    parts = {"time": measure_time, "start": measure_start}
    parts["memory"] = lambda: measure_memory(args.beam)
    for name in args.only or parts:
        parts[name]()
