"""Translate a sentence with its photograph, or many from JSON Lines, with an exported model."""

import argparse
import sys
from pathlib import Path

from fairseq_mmt.cli import _models, _options
from fairseq_mmt.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="made by fairseq-mmt export")
    parser.add_argument("sentence", nargs="?", help="without it, lines are read from --input")
    parser.add_argument("--image", type=Path, metavar="PHOTO")
    parser.add_argument(
        "--regions",
        metavar="JSON",
        help='in place of the detector: [{"box": [x0, y0, x1, y1], "tokens": [1], "label": "hat"}]',
    )
    parser.add_argument("--draw", type=Path, metavar="PNG", help="the photograph with its links")
    parser.add_argument(
        "--input", type=Path, metavar="FILE", help="JSON Lines or text (default: standard input)"
    )
    parser.add_argument(
        "--images", type=Path, metavar="DIR", help="where its photographs are (default: beside it)"
    )
    parser.add_argument("--batch-size", type=_options.positive, default=32)
    parser.add_argument("--json", action="store_true", help="print links and scores too")
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")
    for name in ("detector", "backbone", "tagger"):
        parser.add_argument(
            f"--{name}", metavar="NAME", help="a name or folder, for the model's own"
        )
    _models.add_search(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.translator import terminal
    from fairseq_mmt.translator.exported import folder

    if args.sentence is None and (args.image or args.regions or args.draw):
        raise InputError("--image, --regions and --draw go with a sentence. Give one.")
    if args.sentence is not None and args.input:
        raise InputError("give a sentence or --input, not both.")
    if args.draw and not args.image:
        raise InputError("--draw needs --image.")
    folder.read_config(args.model)  # before the seconds that torch takes to import
    _models.load_plugin(args.user_dir)
    from fairseq_mmt.translator.translator import Translator

    names = {"detector": args.detector, "backbone": args.backbone, "tagger": args.tagger}
    translator = Translator.load(args.model, cpu=args.cpu, **names, **_models.search_flags(args))
    if args.sentence is not None:
        terminal.translate_one(
            translator, args.sentence, args.image, args.regions, args.draw, args.json
        )
    else:
        batch_size = 1 if not args.input and sys.stdin.isatty() else args.batch_size
        terminal.translate_lines(translator, args.input, args.images, batch_size, args.json)
