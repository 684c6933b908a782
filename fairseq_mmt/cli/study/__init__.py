"""Make a human study, or analyse its answers."""

import argparse

from fairseq_mmt.cli.study import analyse, make, post_edits
from fairseq_mmt.research.studies.kinds import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")
    for name, kind in KINDS.items():
        step = steps.add_parser(name, help=f"make a study of {kind.summary}", allow_abbrev=False)
        make.add_arguments(step, name)
        step.set_defaults(step=make.run, kind=name)
    for name, module, aliases in (
        ("analyse", analyse, ["analyze"]),
        ("post-edits", post_edits, []),
    ):
        step = steps.add_parser(name, help=module.__doc__, aliases=aliases, allow_abbrev=False)
        module.add_arguments(step)
        step.set_defaults(step=module.run)


def run(args: argparse.Namespace) -> None:
    args.step(args)
