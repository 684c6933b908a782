"""Add a test set to a data-bin, made as its training data was. Or correct or remove one."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _corpus, _linker, _options
from fairseq_mmt.databin.steps.settings import AddSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument(
        "name",
        nargs="?",
        help="of the split (default: commute, choices, or the last part of --pref)",
    )
    change = parser.add_mutually_exclusive_group()
    change.add_argument(
        "--replace", action="store_true", help="replace a split that was made from other files"
    )
    change.add_argument("--remove", action="store_true", help="remove the split that is named")
    group = parser.add_argument_group(
        "the text: one of --pref, --commute, --multi30k and --choices, or none to add photographs"
    )
    group.add_argument("--pref", metavar="P", help="P.SRC and, if they exist, P.TGT and P.jsonl")
    group.add_argument("--image-list", type=Path, metavar="FILE", help="each line's picture")
    group.add_argument("--commute", type=Path, metavar="DIR", help="pairs in CoMMuTE's layout")
    group.add_argument("--multi30k", type=Path, metavar="DIR", help="the name says which set")
    group.add_argument("--choices", type=Path, metavar="FILE", help="items of the choice score")
    group.add_argument("--items-of", metavar="SPLIT", help="which of those (default: test)")
    group.add_argument("--entities", type=Path, metavar="ZIP_OR_DIR", help="Flickr30K Entities")

    _corpus.add_columns(parser)

    group = _corpus.add_photographs(parser, "further folders; CoMMuTE's own is found without this")
    group.add_argument("--no-detect", action="store_true", help="make no automatic links")
    _options.add_cpu(group)
    group.add_argument("--cache", type=Path, metavar="DIR", help="as for detect and extract")
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="where the word vectors are, if they have moved"
    )
    _linker.add_linker(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.adding import add_split

    for line in add_split(args.data, AddSettings.of(args)):
        print(line, flush=True)
