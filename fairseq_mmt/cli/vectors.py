"""Add pretrained word vectors to a data-bin, for the explicit models."""

import argparse

from fairseq_mmt.cli._options import add_databin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_databin(parser)
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a fastText .bin or .vec, a word2vec .bin or .txt, or the name of a spaCy pipeline",
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.word_vectors import add_vectors
    from fairseq_mmt.databin.stored.databin import DataBin

    print(add_vectors(DataBin.open(args.data), args.source))
