"""Find objects in a data-bin's photographs, and link words to them. A killed run resumes."""

import argparse

from fairseq_mmt.cli import _linker, _options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument("--link-set", default="auto", metavar="NAME", help="(default: %(default)s)")
    _linker.add_linker(parser)
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="for --linker labels (default: the data-bin's)"
    )
    parser.add_argument(
        "--true-phrases",
        action="store_true",
        help="link the human links' phrases, to test a detector",
    )
    parser.add_argument(
        "--tune-threshold", action="store_true", help="choose it by F1 on valid's human links"
    )
    _options.add_photo_job(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.preparation.link_sets import check_new_name
    from fairseq_mmt.preparation.linking.automatic import DetectSettings, add_automatic_links
    from fairseq_mmt.preparation.linking.linker import Linker

    check_new_name(args.link_set)
    databin, folders, splits, shard = _options.photo_job(args)
    linker = Linker(_linker.linker_settings(args), databin.source_lang, args.autocast, args.cpu)
    settings = DetectSettings(
        args.link_set,
        splits,
        args.vectors,
        args.true_phrases,
        args.tune_threshold,
        args.cache,
        shard,
    )
    for line in add_automatic_links(databin, linker, folders, settings):
        print(line, flush=True)
