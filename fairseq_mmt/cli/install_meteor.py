"""Download the official release of Meteor 1.5, with its paraphrase tables."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--url",
        default="https://www.cs.cmu.edu/~alavie/METEOR/download/meteor-1.5.tar.gz",
        help="an address or a file (default: %(default)s)",
    )
    parser.add_argument(
        "--destdir", type=Path, metavar="DIR", help="(default: the cache, where score finds it)"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.evaluation.meteor import installed_jar
    from fairseq_mmt.evaluation.meteor_install import install_meteor

    print(f"Meteor is at {install_meteor(args.url, args.destdir or installed_jar().parent)}")
