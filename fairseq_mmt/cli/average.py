"""Average the weights of several checkpoints of one run."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import positive
from fairseq_mmt.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="CHECKPOINT_OR_DIR")
    parser.add_argument("--last", type=positive, metavar="N", help="the last N epochs in DIR")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.common.checkpoints import average_checkpoints, last_epochs

    if args.inputs[0].is_dir() != bool(args.last) or (args.last and len(args.inputs) > 1):
        raise InputError("give either checkpoints, or one --save-dir with --last.")
    paths = last_epochs(args.inputs[0], args.last) if args.last else args.inputs
    average_checkpoints(paths, args.output)
    print(f"wrote the mean of {', '.join(path.name for path in paths)} to {args.output}")
