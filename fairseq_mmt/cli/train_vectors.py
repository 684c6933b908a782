"""Train small fastText vectors on a data-bin's training sentences and labels."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import add_databin, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument("output", type=Path, metavar="OUT.bin")
    parser.add_argument("--dim", type=positive, default=100, help="(default: %(default)s)")
    parser.add_argument("--epochs", type=positive, default=5, help="(default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.word_vectors import train_fasttext
    from fairseq_mmt.databin.stored.databin import DataBin

    train_fasttext(DataBin.open(args.data), args.output, args.dim, args.epochs)
    print(f"wrote {args.output}")
