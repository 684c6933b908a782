"""Train one system and translate with it. Take this if you have a data-bin.

It starts fairseq-train and fairseq-generate, and resumes.
"""

import argparse
import shlex
from pathlib import Path

from fairseq_mmt.cli._options import add_databin, add_link_set, add_user_dir, positive
from fairseq_mmt.research.experiments.recipes import RECIPES
from fairseq_mmt.research.experiments.systems import SYSTEMS, find_system


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument(
        "--system", required=True, help=", ".join(s.name for s in SYSTEMS) + ", or your own"
    )
    parser.add_argument("--recipe", choices=RECIPES, default="fast", help="(default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--splits", nargs="+", default=["test"], help="to translate (default: test)"
    )
    parser.add_argument(
        "--select-by",
        choices=["bleu", "meteor"],
        default="bleu",
        help="what picks the paper recipe's checkpoint (default: %(default)s)",
    )
    parser.add_argument("--gpus", type=positive, default=1, help="to split each batch over")
    parser.add_argument(
        "--train-flags", default="", metavar="FLAGS", help="more, like --train-flags='--lr 1e-3'"
    )
    add_link_set(parser)
    add_user_dir(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.experiments.run import Run

    Run(
        DataBin.open(args.data),
        find_system(args.system, args.user_dir),
        RECIPES[args.recipe],
        args.out,
        args.seed,
        args.link_set,
        args.select_by,
        args.gpus,
        shlex.split(args.train_flags),
    ).complete(args.splits)
