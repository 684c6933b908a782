"""Fetch every part of a ready translator, so that it works offline."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _ready
from fairseq_mmt.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="PAIR", help="such as en-de or en-fr")
    group = _ready.add_parts(parser)
    for name in ("tagger", "detector"):
        group.add_argument(f"--{name}", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.translator.ready.settings import ReadySettings, language_pair
    from fairseq_mmt.translator.ready.stages import stages_of

    if args.server:
        raise InputError("with --server there is nothing to download. Leave it out.")
    if not (pair := language_pair(args.model)):
        raise InputError(f"{args.model} is no ready translator. Give a pair like en-de.")
    stages_of(ReadySettings.of(pair, _ready.options(args))).senses.load_all()
    print(f"{args.model} is ready, and needs no network from now on")
