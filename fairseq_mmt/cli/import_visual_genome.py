"""Convert a Visual Genome translation set, such as the Hindi one, to files that prepare reads."""

import argparse
import re
from pathlib import Path

from fairseq_mmt.common.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="TSV")
    parser.add_argument("-t", "--target-lang", required=True, metavar="TGT")
    parser.add_argument("--prefix", required=True, metavar="P", help="writes P.en, P.TGT, P.jsonl")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.corpora.visual_genome import convert_visual_genome

    if args.target_lang in ("en", "jsonl") or not re.fullmatch(r"\w+", args.target_lang):
        raise InputError(f"--target-lang must be a code like hi, but is {args.target_lang}.")
    print(convert_visual_genome(args.file, args.prefix, args.target_lang))
