"""Give a model wrong pictures or hidden words. Take this to see if it uses the picture."""

import argparse
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.settings import ReadySettings, language_pair
from fairseq_mmt.cli import _models, _options, _ready
from fairseq_mmt.common.errors import InputError, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("probe", choices=["wrong-picture", "masked", "grounding", "contrastive"])
    parser.add_argument(
        "data", type=Path, metavar="DATA_BIN", help="or, for a ready translator, CoMMuTE's folder"
    )
    parser.add_argument(
        "model", type=Path, metavar="RUN", help="a checkpoint, a run's folder, or a pair like en-de"
    )
    _models.add_probe_options(parser)
    parser.set_defaults(split=None)
    group = parser.add_argument_group("masked")
    group.add_argument(
        "--hide-words", default="heads", help="colours, heads or after-K (default: %(default)s)"
    )
    group.add_argument("--one-at-a-time", action="store_true", help="translate once for each word")
    group = _ready.add_parts(parser)
    _options.add_images(group, "where the pictures are (default: images, in or beside the folder)")
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    if pair := language_pair(args.model):
        if args.probe != "contrastive":
            raise InputError(f"{args.probe} is for trained models. {args.model} has: contrastive.")
        from fairseq_mmt.research.evaluation.probes.ready_contrastive import ready_contrastive

        settings = ReadySettings.of(pair, _ready.options(args))
        found = ready_contrastive(settings, args.data, args.images, args.subset)
        _options.print_result(found, args.format)
        return
    args.split = args.split or ("commute" if args.probe == "contrastive" else "test")
    probed = _models.probed_model(args, args.model)
    from fairseq_mmt.research.evaluation.probes import contrastive, grounding, masked, wrong_picture

    for notice in contrastive.contrastive_notices(probed) if args.probe == "contrastive" else ():
        warn(notice)
    probes: dict[str, Any] = {
        "wrong-picture": lambda: wrong_picture.wrong_picture(probed, args.shuffles, args.seed),
        "masked": lambda: masked.masked(probed, args.hide_words, args.one_at_a_time, args.seed),
        "grounding": lambda: grounding.grounding(probed),
        "contrastive": lambda: contrastive.contrastive(probed),
    }
    _options.print_result(probes[args.probe](), args.format)
