"""Flags that the commands which read a corpus share."""

import argparse

from fairseq_mmt.cli._options import add_images


def add_columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "in place of a prefix P: any file or folder that translate --input reads, such as COCO's"
    )
    group.add_argument("--text-column", metavar="NAME", help="of the captions, as for translate")
    group.add_argument(
        "--target-column", metavar="NAME", help="of the references, if not TGT or reference"
    )
    group.add_argument("--image-column", metavar="NAME", help="of the pictures, as for translate")


def add_photographs(parser: argparse.ArgumentParser, help_text: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("photographs")
    add_images(group, help_text)
    missing = group.add_mutually_exclusive_group()
    missing.add_argument(
        "--only-with-images", action="store_true", help="drop sentences that have no photograph"
    )
    missing.add_argument(
        "--allow-missing-images", action="store_true", help="keep them, with no picture"
    )
    return group
