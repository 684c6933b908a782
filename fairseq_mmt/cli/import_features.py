"""Add features that were extracted elsewhere: .npy, .pth, HDF5, or bottom-up TSV and .npz."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import add_databin
from fairseq_mmt.databin.steps.settings import ImportSettings
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="or a folder of .npz files")
    parser.add_argument("--split", required=True)
    parser.add_argument(
        "--features", required=True, choices=["grid", "pooled", "patches", "regions"]
    )
    parser.add_argument(
        "--backbone",
        default="imported",
        help="a name for what made them, which checkpoints remember",
    )
    group = parser.add_argument_group("whole pictures")
    group.add_argument("--image-list", type=Path, metavar="FILE", help="each row's picture")
    group.add_argument("--dataset", metavar="NAME", help="which table or group of an HDF5 file")
    group = parser.add_argument_group("regions")
    group.add_argument(
        "--link-set",
        default="imported",
        metavar="NAME",
        help="a name for the file's boxes (default: %(default)s), or human if it has those boxes",
    )
    group.add_argument("--label-names", type=Path, metavar="FILE", help="each class, from class 0")
    group.add_argument("--link", action="store_true", help="link nouns with the paper's aligner")
    group.add_argument("--vectors", metavar="SOURCE", help="for --link (default: the data-bin's)")
    group.add_argument("--tagger", default=LinkerSettings.tagger, help="(default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.importing.pictures import import_pictures
    from fairseq_mmt.databin.steps.importing.regions import import_regions

    step = import_regions if args.features == "regions" else import_pictures
    for line in step(DataBin.open(args.data), ImportSettings.of(args)):
        print(line)
