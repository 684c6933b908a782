"""Find objects in a data-bin's photographs, and link words to them. A killed run resumes."""

import argparse

from fairseq_mmt.cli import _linker, _options
from fairseq_mmt.databin.steps.settings import DetectSettings
from fairseq_mmt.databin.stored.databin import DataBin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument("--link-set", metavar="NAME", help="(default: %(default)s)")
    _linker.add_linker(parser)
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="for --linker labels (default: the data-bin's)"
    )
    parser.add_argument(
        "--true-phrases",
        action="store_true",
        help="link the human links' phrases, to test a detector",
    )
    parser.add_argument(
        "--tune-threshold", action="store_true", help="choose it by F1 on valid's human links"
    )
    _options.add_photo_job(parser)
    parser.set_defaults(**DetectSettings.defaults())


def run(args: argparse.Namespace) -> None:
    databin = DataBin.open(args.data)  # a wrong path is refused before torch is imported
    from fairseq_mmt.databin.steps.linking.automatic import add_automatic_links

    for line in add_automatic_links(databin, DetectSettings.of(args)):
        print(line, flush=True)
