"""Make a data-bin whose training targets use the words that each picture's describers used.

It mends the real translations, and translates the further descriptions of the photographs at hand.
Run choices first. A killed run resumes.
"""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _options
from fairseq_mmt.databin.steps.settings import PairsSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument(
        "--path", type=Path, required=True, metavar="MODEL", help="a text-only checkpoint or run"
    )
    _options.add_descriptions(parser)
    parser.add_argument(
        "--destdir", type=Path, required=True, metavar="DIR", help="the new data-bin"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a data-bin that is there")
    items = "items to check the pairs on (default: its own)"
    parser.add_argument("--choices", type=Path, metavar="FILE", help=items)
    _options.add_cpu(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.experiments.plugin import load_plugin

    databin = DataBin.open(args.data)
    load_plugin(None)
    from fairseq_mmt.research.experiments.pairs.making import make_pairs

    for line in make_pairs(databin, PairsSettings.of(args)):
        print(line, flush=True)
