"""Write a small synthetic English-German corpus with pictures."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=1)
    for split, size in (("train", 2000), ("valid", 200), ("test", 300)):
        parser.add_argument(
            f"--{split}-size", type=positive, default=size, help="sentences (default: %(default)s)"
        )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.corpora.demo import write_demo

    sizes = {"train": args.train_size, "valid": args.valid_size, "test": args.test_size}
    write_demo(args.folder, args.seed, sizes)
    print(f"wrote {sum(sizes.values()):,} synthetic sentences with their pictures to {args.folder}")
