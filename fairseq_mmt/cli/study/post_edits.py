"""compare two plain files: translations, and their post-edits"""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import add_format, print_result
from fairseq_mmt.common.files import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("original", type=Path, metavar="ORIGINAL")
    parser.add_argument("edited", type=Path, metavar="EDITED")
    parser.add_argument("--lang", type=str.lower, required=True)
    parser.add_argument(
        "--write-subset", type=Path, metavar="FILE", help="the edited lines, for score --subset"
    )
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.studies.post_edits import compare_files

    edits = compare_files(args.original, args.edited, args.lang)
    if args.write_subset:
        write_lines(args.write_subset, edits.lines)
    print_result(edits, args.format)
