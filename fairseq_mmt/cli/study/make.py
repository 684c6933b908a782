"""The steps that make a study."""

import argparse
import random
from pathlib import Path

from fairseq_mmt.cli import _options, _systems
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.studies.kinds import KINDS


def add_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    if name in ("pairwise", "direct"):
        _systems.add_systems(parser, "HYP", "a system's output")
    if name == "pairwise":
        parser.add_argument("--baseline", required=True, metavar="NAME_OR_HYP")
    if name in ("rating", "post-editing"):
        parser.add_argument("--translations", type=Path, required=True, metavar="FILE")
    if name == "rating":
        parser.add_argument("--descriptions", type=Path, nargs="+", required=True, metavar="FILE")
        parser.add_argument(
            "--reject-controls",
            type=_options.positive,
            nargs="+",
            default=[],
            metavar="N",
            help="those of controls.html that fit their picture",
        )
    group = parser.add_argument_group("sentences: --data, or --image-list, --source and --lang")
    group.add_argument("--data", type=Path, metavar="DATA_BIN")
    group.add_argument("--split", default="test", help="(default: %(default)s)")
    group.add_argument("--image-list", type=Path, metavar="FILE")
    group.add_argument("--source", type=Path, metavar="FILE")
    group.add_argument("--lang", type=str.lower, help="the target language")
    _options.add_images(group, "the photographs; sentences without one are passed over")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    kind = KINDS[name]
    for flag, default, meaning in (
        ("--sentences", kind.items, "to sample"),
        ("--raters", kind.raters, "one form each"),
        ("--answers-per-item", kind.answers_per_item, "by different raters"),
        ("--seed", 1, "of the sample and the order"),
    ):
        text = f"{meaning} (default: {default or 'all'})"
        parser.add_argument(flag, type=_options.positive, default=default, metavar="N", help=text)
    parser.add_argument(
        "--instructions", type=Path, metavar="FILE", help="text, or JSON for every text"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.studies import designs
    from fairseq_mmt.research.studies.forms import Plan, write_study
    from fairseq_mmt.research.studies.material import Material

    if args.data and not args.image_list:
        material = Material.of_split(DataBin.open(args.data), args.split, args.images)
    elif args.image_list and args.lang and args.images and not args.data:
        material = Material.of_files(args.image_list, args.source, args.lang, args.images)
    else:
        raise InputError("give either --data, or --image-list, --lang and --images.")
    chance, controls = random.Random(args.seed), []
    if args.kind in ("pairwise", "direct"):
        files = _systems.named_systems(args.paths, args.system)
        files = _systems.baseline_first(files, getattr(args, "baseline", None))
        if any(len(runs) > 1 for runs in files.values()):
            raise InputError("a study takes one output for each system.")
        systems = dict(zip(files, material.read([runs[0] for runs in files.values()]), strict=True))
        items = getattr(designs, args.kind)(material, systems, args.sentences, chance)
    elif args.kind == "rating":
        translations, *descriptions = material.read([args.translations, *args.descriptions])
        items = designs.rating(material, translations, descriptions, args.sentences, chance)
        controls = designs.controls(
            material, descriptions, items, set(args.reject_controls), chance
        )
    else:
        drafts = material.read([args.translations])[0] if args.kind == "post-editing" else None
        items = designs.writing(material, drafts, args.sentences, chance)
    plan = Plan(
        args.kind, args.out, args.raters, args.answers_per_item, args.seed, args.instructions
    )
    print(write_study(plan, material, items, controls))
