"""Score automatic links against the human ones: a box is right from an IoU of 0.5."""

import argparse

from fairseq_mmt.cli import _options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument("--link-set", default="auto", metavar="NAME", help="(default: %(default)s)")
    parser.add_argument("--split", default="valid", help="(default: %(default)s)")
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.linking.link_scores import score_links
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.databin.stored.links import HUMAN, LinkSet

    databin = DataBin.open(args.data)
    truth, automatic = (LinkSet(databin, name).split(args.split) for name in (HUMAN, args.link_set))
    _options.print_result(score_links(zip(truth, automatic, strict=True)), args.format)
