"""Flags for a split that comes in a file of captions."""

import argparse


def add_columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "in place of a prefix P: any file or folder that translate --input reads, such as COCO's"
    )
    group.add_argument("--text-column", metavar="NAME", help="of the captions, as for translate")
    group.add_argument(
        "--target-column", metavar="NAME", help="of the references, if not TGT or reference"
    )
    group.add_argument("--image-column", metavar="NAME", help="of the pictures, as for translate")
