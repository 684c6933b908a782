"""Add features that were extracted elsewhere, such as Multi30K's official .npy files."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import add_databin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument("file", type=Path, metavar="FILE.npy", help="a row per line of the split")
    parser.add_argument("--split", required=True)
    parser.add_argument("--features", required=True, choices=["grid", "pooled"])
    parser.add_argument(
        "--backbone",
        default="multi30k-resnet50",
        help="a name for what made them, which checkpoints remember (default: %(default)s)",
    )
    parser.add_argument(
        "--image-list", type=Path, metavar="FILE", help="each row's picture, to match by name"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.corpus.databin import DataBin
    from fairseq_mmt.corpus.features import FeatureKind
    from fairseq_mmt.corpus.links import HUMAN
    from fairseq_mmt.preprocessing.official_features import import_npy

    databin, kind = DataBin.open(args.data), FeatureKind(args.features, HUMAN)
    print(import_npy(databin, kind, args.split, args.file, args.backbone, args.image_list))
