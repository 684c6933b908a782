"""Argument types and flags that several subcommands share."""

import argparse
from pathlib import Path


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, but is {text}")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, but is {text}")
    return float(text)


def add_databin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA_BIN", help="made by fairseq-mmt prepare")


def add_link_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link-set", default="human", metavar="NAME", help="which links (default: %(default)s)"
    )


def add_images(parser: argparse._ActionsContainer, help_text: str) -> None:
    parser.add_argument(
        "--images", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help=help_text
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")
    parser.add_argument(
        "--autocast",
        choices=["auto", "bf16", "off"],
        default="off",
        help="compute in bf16; auto does so where the hardware has it (default: %(default)s)",
    )
