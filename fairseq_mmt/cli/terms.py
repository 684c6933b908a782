"""Find the target terms of a data-bin's nouns, which ExplicitTerms reads."""

import argparse

from fairseq_mmt.cli import _options

_PARTS = ("dictionary", "tagger", "image_text_model", "similarity_model", "wordnet", "cpu")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument(
        "--splits", nargs="+", metavar="SPLIT", help="(default: all but valid, which needs none)"
    )
    parser.add_argument(
        "--oracle",
        action="store_true",
        help="take them from a test set's references, as from train's, for --terms oracle",
    )
    _options.add_images(parser, "the photographs (default: the folders given to prepare)")
    _options.add_cpu(parser)
    group = parser.add_argument_group("as for the ready translator")
    group.add_argument("--dictionary", action="append", metavar="NAME")
    for name in ("tagger", "image-text-model", "similarity-model", "wordnet"):
        group.add_argument(f"--{name}", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.captions.meaning import MeaningModel
    from fairseq_mmt.captions.senses.parts import Parts
    from fairseq_mmt.captions.settings import ReadySettings
    from fairseq_mmt.databin.steps.terms import TermMaker
    from fairseq_mmt.databin.stored.databin import DataBin

    databin = DataBin.open(args.data)
    settings = ReadySettings.of(databin.langs, {name: getattr(args, name) for name in _PARTS})
    usual = [
        name
        for name, entry in databin.manifest.splits.items()
        if name != "valid" and (entry.has_target or not args.oracle)
    ]
    parts = Parts(settings, meaning=MeaningModel.of(settings))
    maker = TermMaker(databin, parts, args.images)
    for line in maker.add(args.splits or usual, args.oracle):
        print(line, flush=True)
