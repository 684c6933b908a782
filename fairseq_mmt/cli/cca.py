"""Fit the CCA of ExplicitCCA on a data-bin's training split."""

import argparse

from fairseq_mmt.cli._options import add_databin, add_link_set, share
from fairseq_mmt.databin.steps.settings import CcaSettings
from fairseq_mmt.databin.stored.databin import DataBin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument(
        "--visual",
        choices=["pool5", "category"],
        help="a region's features, or its label's vector (default: %(default)s)",
    )
    parser.add_argument(
        "--shrinkage",
        type=share,
        help="how far each covariance is moved towards a sphere (default: %(default)s)",
    )
    add_link_set(parser)
    parser.set_defaults(**CcaSettings.defaults())


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.cca import add_cca

    print(add_cca(DataBin.open(args.data), CcaSettings.of(args)))
