"""Show sentences with their links, as text, as JSON or drawn on the photograph."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import add_databin, add_images, add_link_set
from fairseq_mmt.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument("--split", default="valid", help="(default: %(default)s)")
    parser.add_argument("--line", type=int, metavar="N", help="only this one, counted from 1")
    parser.add_argument("--json", action="store_true", help="print the form that prepare reads")
    parser.add_argument("--draw", type=Path, metavar="PNG", help="draw the boxes of --line")
    add_images(parser, "where the photographs are, if not where prepare saw them")
    add_link_set(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.common.sentence_json import to_json
    from fairseq_mmt.databin.steps import inspection
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.databin.stored.links import LinkSet
    from fairseq_mmt.databin.stored.photo_folders import SplitPhotos

    if args.draw and args.line is None:
        raise InputError("--draw needs --line, to know which sentence to draw.")
    databin = DataBin.open(args.data)
    links = LinkSet(databin, args.link_set).split(args.split)
    for index in inspection.line_indices(links, args.line):
        if args.draw:
            folders = SplitPhotos.of(databin, args.images)
            folders.require_unchanged(databin, args.split)
            inspection.draw(links.sentence(index), folders, args.draw)
        print(to_json(links.sentence(index)) if args.json else inspection.describe(links, index))
