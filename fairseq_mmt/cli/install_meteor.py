"""Download the official release of Meteor 1.5, with its paraphrase tables."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="an address or a file (default: its authors' page)")
    parser.add_argument(
        "--destdir", type=Path, metavar="DIR", help="(default: the cache, where score finds it)"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.metrics.meteor_install import install_meteor
    from fairseq_mmt.text.meteor import OFFICIAL_URL, installed_jar

    jar = install_meteor(args.url or OFFICIAL_URL, args.destdir or installed_jar().parent)
    print(f"Meteor is at {jar}")
