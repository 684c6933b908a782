"""Make a data-bin of text and links, from Multi30K or from your own corpus."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._corpus import add_columns, add_photographs
from fairseq_mmt.cli._options import positive
from fairseq_mmt.databin.steps.settings import PrepareSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--source-lang", required=True, metavar="SRC")
    parser.add_argument("-t", "--target-lang", required=True, metavar="TGT")
    parser.add_argument("--destdir", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing data-bin")
    parser.add_argument(
        "--update",
        action="store_true",
        help="keep an existing data-bin if it comes out the same, and its added splits in any case",
    )
    parser.add_argument(
        "--commute", type=Path, metavar="DIR", help="add contrastive pairs in CoMMuTE's format"
    )

    parser.add_argument(
        "--cased", action="store_true", help="keep the target's capitals, for cased translations"
    )

    multi30k = parser.add_argument_group("Multi30K")
    multi30k.add_argument("--multi30k", type=Path, metavar="DIR", help="a clone of the corpus")
    multi30k.add_argument("--entities", type=Path, metavar="ZIP_OR_DIR", help="Flickr30K Entities")

    corpus = parser.add_argument_group("your own corpus: P.SRC, P.TGT and, for pictures, P.jsonl")
    corpus.add_argument("--trainpref", metavar="P")
    corpus.add_argument("--validpref", metavar="P", help="several, with commas: valid, valid1, ...")
    corpus.add_argument("--testpref", metavar="P", help="several, with commas: test, test1, ...")
    corpus.add_argument(
        "--tokenize",
        action="store_true",
        help="lower-case and tokenise raw text as Multi30K was, and move the links along",
    )

    add_columns(parser)

    words = parser.add_argument_group("dictionaries")
    words.add_argument("--min-count", type=positive, metavar="N", help="rarer words become <unk>")
    for side in ("src", "tgt"):
        words.add_argument(f"--threshold{side}", type=int, metavar="N", help="the same, one side")
        words.add_argument(f"--{side}dict", type=Path, metavar="FILE", help="use this dictionary")

    subwords = parser.add_argument_group("subwords, with one dictionary for both languages")
    choice = subwords.add_mutually_exclusive_group()
    for flag, size, learned in (("bpe", "MERGES", "BPE"), ("sentencepiece", "PIECES", "a model")):
        choice.add_argument(f"--{flag}", type=positive, metavar=size, help=f"learn {learned}")
    choice.add_argument("--bpe-codes", type=Path, metavar="FILE", help="subword-nmt's or fastBPE's")
    choice.add_argument("--sentencepiece-model", type=Path, metavar="FILE")
    choice.add_argument(
        "--pretrained", metavar="NAME", help="cased text in this translator's pieces, to fine-tune"
    )
    choice.add_argument(
        "--like",
        type=Path,
        metavar="DATA_BIN",
        help="take over its case, subwords, dictionaries, vectors and features, to fine-tune",
    )

    add_photographs(parser, "folders to check now and to remember for extract and inspect")
    parser.set_defaults(**PrepareSettings.defaults())


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.steps.prepare import prepare

    print(prepare(PrepareSettings.of(args)))
