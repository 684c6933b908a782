"""Extract visual features from a data-bin's photographs. A killed run resumes."""

import argparse
from pathlib import Path

from fairseq_mmt._errors import InputError
from fairseq_mmt.cli._options import add_databin, add_device, add_images, add_link_set, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    add_images(parser, "where the photographs are, if not where prepare saw them")
    parser.add_argument(
        "--features",
        nargs="+",
        choices=["regions", "grid", "pooled", "patches"],
        default=["regions"],
        help="pool5 of each box (the default), the 14x14 grid, the whole picture's vector, a ViT's patches",
    )
    parser.add_argument(
        "--backbone",
        default="resnet152.tv_in1k",
        help="any timm model, a ViT like facebook/dinov2-small, or builtin for the demo's drawings (default: %(default)s)",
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
    parser.add_argument("--splits", nargs="+", metavar="SPLIT", help="(default: all)")
    parser.add_argument(
        "--allow-missing-images", action="store_true", help="their sentences get no picture"
    )
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="share features with other data-bins through DIR"
    )
    parser.add_argument("--num-shards", type=positive, default=1, help="split over N machines")
    parser.add_argument("--shard-id", type=int, default=0, help="this machine's part, from 0")
    add_link_set(parser)
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.corpus.databin import DataBin
    from fairseq_mmt.corpus.features import FeatureKind
    from fairseq_mmt.preprocessing.extraction import extract, require_photos
    from fairseq_mmt.vision.extractor import Extractor
    from fairseq_mmt.vision.folders import PhotoFolders

    if not 0 <= args.shard_id < args.num_shards:
        raise InputError(f"--shard-id must be from 0 to --num-shards - 1, but is {args.shard_id}.")
    databin = DataBin.open(args.data)
    folders = PhotoFolders.of(databin, args.images)
    splits = args.splits or databin.splits
    if not args.allow_missing_images:
        require_photos(databin, folders, splits)
    extractor = Extractor(args.backbone, args.region_mode, args.crop_size, args.autocast, args.cpu)
    kinds = [FeatureKind(name, args.link_set) for name in dict.fromkeys(args.features)]
    shard = args.shard_id, args.num_shards
    for line in extract(databin, extractor, folders, kinds, splits, args.cache, shard):
        print(line, flush=True)
