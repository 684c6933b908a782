"""Compares the ways of extracting region features: their speed, and the grounding they allow.

For each mode it extracts the photographs' subset, trains SupCoAttention and probes it on val.
Run again, it goes on where it stopped. The speed of each mode is in benchmarks.speed.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

MODES = {
    "crop-224-fp32": ["--region-mode", "crop"],
    "crop-112": ["--region-mode", "crop", "--crop-size", "112", "--autocast", "auto"],
    "roi": ["--region-mode", "roi", "--autocast", "auto"],
}
# A small backbone, since only the grounding is measured.
SMALL = (
    "--max-epoch 6 --encoder-layers 1 --encoder-embed-dim 128 --encoder-hidden-size 128 "
    "--decoder-embed-dim 32 --decoder-hidden-size 32"
)


def command(*words: object) -> str:
    return subprocess.run(
        ["fairseq-mmt", *map(str, words)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="prepared with --entities and --only-with-images")
    parser.add_argument("--backbone", default="resnet18.a1_in1k")
    parser.add_argument("--out", type=Path, default=Path("runs/region-modes"))
    args = parser.parse_args()
    for mode, flags in MODES.items():
        databin, run = args.out / mode / "data-bin", args.out / mode / "run"
        if not databin.exists():
            shutil.copytree(args.data, databin, ignore=shutil.ignore_patterns("features"))
        command("extract", databin, "--backbone", args.backbone, *flags)
        command("run", databin, "--system", "sup_coattention", "--out", run, "--splits", "valid",
                f"--train-flags={SMALL}")  # fmt: skip
        found = [
            json.loads(command("probe", "grounding", databin, run, "--split", split, "--json"))
            for split in ("valid", "test")
        ]
        print(
            mode,
            *(f"{each['accuracy']:.1f}% of {each['words']} words" for each in found),
            flush=True,
        )


if __name__ == "__main__":
    main()
