"""From the demo or Multi30K to scores. Take this if you have no data-bin yet.

It makes the data-bin, trains, translates and scores, and resumes.
"""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _options
from fairseq_mmt.research.experiments.recipes import BASE_MODEL, RECIPES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", default="de", help="the target: de (the default), fr or cs")
    parser.add_argument(
        "--system", action="append", metavar="NAME", help="as for run; the first is the baseline"
    )
    parser.add_argument("--recipe", choices=RECIPES, help="(default: demo, or on Multi30K fast)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--train-flags", default="", metavar="FLAGS", help="as for run")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="(default: runs/demo or runs/en-LANG)"
    )
    parser.add_argument("--data-only", action="store_true", help="stop after the data-bin")
    _options.add_user_dir(parser)

    group = parser.add_argument_group("Multi30K, with flags of prepare, vectors and extract")
    for flag in ("--multi30k", "--entities", "--destdir", "--cache"):
        group.add_argument(flag, type=Path, metavar="PATH")
    group.add_argument(
        "--choices", type=Path, metavar="FILE", help="for grounded: items in place of its own"
    )
    _options.add_images(group, "the photographs")
    missing = group.add_mutually_exclusive_group()
    for flag in ("--only-with-images", "--allow-missing-images"):
        missing.add_argument(flag, action="store_true")
    group.add_argument("--min-count", type=_options.positive, help="(default: 2, or with --bpe 1)")
    group.add_argument("--bpe", type=_options.positive, metavar="MERGES")
    group.add_argument("--cased", action="store_true", help="keep the target's capitals")
    group.add_argument("--pretrained", metavar="NAME", help=f"(for finetune: {BASE_MODEL})")
    group.add_argument("--features", action="append", default=[], help="one that no system needs")
    for flag in ("--vectors", "--backbone", "--region-mode", "--autocast"):
        group.add_argument(flag)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.experiments.pipeline import run_pipeline

    run_pipeline(args)
