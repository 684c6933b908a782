"""Extract visual features from a data-bin's photographs. A killed run resumes."""

import argparse

from fairseq_mmt.cli._options import add_databin, add_link_set, add_photo_job, photo_job
from fairseq_mmt.vision.defaults import FEATURE_NETWORK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument(
        "--features",
        nargs="+",
        choices=["regions", "grid", "pooled", "patches"],
        default=["regions"],
        help="pool5 of each box (the default), the 14x14 grid, "
        "the whole picture's vector, a ViT's patches",
    )
    parser.add_argument(
        "--backbone",
        default=FEATURE_NETWORK,
        help="any timm model, a ViT like facebook/dinov2-small, or builtin "
        "for the demo's drawings (default: %(default)s)",
    )
    parser.add_argument(
        "--region-mode",
        choices=["crop", "roi"],
        default="crop",
        help="a pass per box, as in the paper (the default), or one per picture with RoIAlign",
    )
    parser.add_argument(
        "--crop-size",
        type=int,
        choices=range(32, 449, 16),
        default=224,
        metavar="PIXELS",
        help="the side that each box is scaled to: 32, 48, ..., 448 (default: %(default)s)",
    )
    add_link_set(parser)
    add_photo_job(parser)


def run(args: argparse.Namespace) -> None:
    databin, folders, splits, shard = photo_job(args)
    from fairseq_mmt.corpus.features import FeatureKind
    from fairseq_mmt.preparation.extraction import extract
    from fairseq_mmt.vision.extractor import Extractor

    extractor = Extractor(args.backbone, args.region_mode, args.crop_size, args.autocast, args.cpu)
    kinds = [FeatureKind(name, args.link_set) for name in dict.fromkeys(args.features)]
    for line in extract(databin, extractor, folders, kinds, splits, args.cache, shard):
        print(line, flush=True)
