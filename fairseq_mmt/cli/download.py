"""Fetch every part of a ready translator, so that it works offline."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _ready
from fairseq_mmt.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="PAIR", help="such as en-de or en-fr")
    group = _ready.add_parts(parser)
    for name in ("tagger", "detector"):
        group.add_argument(f"--{name}", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.captions.meaning import MeaningModel
    from fairseq_mmt.captions.settings import ReadySettings, language_pair
    from fairseq_mmt.captions.stages import stages_of

    if not (pair := language_pair(args.model)):
        raise InputError(f"{args.model} is no ready translator. Give a pair like en-de.")
    settings = ReadySettings.of(pair, _ready.options(args))
    if settings.server:
        MeaningModel.of(settings)  # the only part that runs on this machine
    else:
        stages_of(settings).senses.load_all()
    network = "no network but its server" if settings.server else "no network"
    print(f"{args.model} is ready, and needs {network} from now on")
