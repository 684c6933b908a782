"""Extract visual features from a data-bin's photographs. A killed run resumes."""

import argparse

from fairseq_mmt.cli._options import add_databin, add_link_set, add_photo_job
from fairseq_mmt.databin.steps.settings import ExtractSettings
from fairseq_mmt.databin.stored.databin import DataBin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument(
        "--features",
        nargs="+",
        choices=["regions", "grid", "pooled", "patches"],
        help="pool5 of each box (the default), the 14x14 grid, "
        "the whole picture's vector, a ViT's patches",
    )
    parser.add_argument(
        "--backbone",
        help="the feature network: any timm model, a ViT like facebook/dinov2-small, or builtin "
        "for the demo's drawings (default: %(default)s)",
    )
    parser.add_argument(
        "--region-mode",
        choices=["crop", "roi"],
        help="a pass per box, as in the paper (the default), or one per picture with RoIAlign",
    )
    parser.add_argument(
        "--crop-size",
        type=int,
        choices=range(32, 449, 16),
        metavar="PIXELS",
        help="the side that each box is scaled to: 32, 48, ..., 448 (default: %(default)s)",
    )
    add_link_set(parser)
    add_photo_job(parser)
    parser.set_defaults(**ExtractSettings.defaults())


def run(args: argparse.Namespace) -> None:
    databin = DataBin.open(args.data)  # a wrong path is refused before torch is imported
    from fairseq_mmt.databin.steps.extraction import extract

    for line in extract(databin, ExtractSettings.of(args)):
        print(line, flush=True)
