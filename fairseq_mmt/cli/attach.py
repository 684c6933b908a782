"""Add pictures and links to a split of a data-bin that fairseq-preprocess made."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _options
from fairseq_mmt.databin.steps.settings import AttachSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA_BIN", help="its .bin and .idx files stay as they are"
    )
    parser.add_argument("--split", required=True, help="like train, valid or test")
    parser.add_argument(
        "--links",
        type=Path,
        required=True,
        metavar="FILE.jsonl",
        help="for each sentence a line, with its picture and any regions; links count whole words",
    )
    _options.add_images(parser, "folders to check now and to remember for extract and inspect")
    parser.add_argument(
        "--allow-missing-images", action="store_true", help="their sentences get no picture"
    )
    parser.add_argument(
        "--text",
        metavar="PREFIX",
        help="of the split's text, for the words that became <unk> (default: where preprocess.log "
        "says, or beside the links)",
    )
    group = parser.add_argument_group("your subword model, which only new text needs")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--bpe-codes", type=Path, metavar="FILE", help="subword-nmt's or fastBPE's")
    choice.add_argument("--sentencepiece-model", type=Path, metavar="FILE")
    group = parser.add_argument_group("if the folder holds several language pairs")
    group.add_argument("-s", "--source-lang", metavar="SRC")
    group.add_argument("-t", "--target-lang", metavar="TGT")
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="where the word vectors are, if they have moved"
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.common.workarounds import quiet_import

    with quiet_import():
        from fairseq_mmt.databin.steps.attaching.attach import attach

    for line in attach(args.data, AttachSettings.of(args)):
        print(line, flush=True)
