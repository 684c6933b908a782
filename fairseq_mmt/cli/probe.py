"""Find out what a trained model does with the picture."""

import argparse
from pathlib import Path
from typing import Any

from fairseq_mmt.cli import _models, _options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("probe", choices=["wrong-picture", "masked", "grounding", "contrastive"])
    _options.add_databin(parser)
    parser.add_argument("model", type=Path, metavar="RUN", help="a checkpoint or a run's folder")
    _models.add_probe_options(parser)
    parser.set_defaults(split=None)
    group = parser.add_argument_group("masked")
    group.add_argument(
        "--hide-words", default="heads", help="colours, heads or after-K (default: %(default)s)"
    )
    group.add_argument("--one-at-a-time", action="store_true", help="translate once for each word")
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    args.split = args.split or ("commute" if args.probe == "contrastive" else "test")
    probed = _models.probed_model(args, args.model)
    from fairseq_mmt.evaluation.probes import contrastive, grounding, masked, wrong_picture

    probes: dict[str, Any] = {
        "wrong-picture": lambda: wrong_picture.wrong_picture(probed, args.shuffles, args.seed),
        "masked": lambda: masked.masked(probed, args.hide_words, args.one_at_a_time, args.seed),
        "grounding": lambda: grounding.grounding(probed),
        "contrastive": lambda: contrastive.contrastive(probed),
    }
    _options.print_result(probes[args.probe](), args.format)
