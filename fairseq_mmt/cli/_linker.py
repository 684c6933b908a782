"""Flags that say how automatic links are made."""

import argparse
from pathlib import Path

from fairseq_mmt.cli._options import share
from fairseq_mmt.databin.stored.linker_settings import DETECTORS, MULTILINGUAL_MODEL


def add_linker(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("automatic links")
    group.add_argument(
        "--linker",
        choices=DETECTORS,
        help="ask the detector for each noun phrase (the default), or match nouns with its "
        "labels as in the paper",
    )
    defaults = ", ".join(f"{name} for {linker}" for linker, name in DETECTORS.items())
    group.add_argument("--detector", metavar="NAME", help=f"any of transformers' ({defaults})")
    group.add_argument(
        "--labels", type=Path, metavar="FILE", help="the classes that an open detector chooses from"
    )
    group.add_argument("--threshold", type=share, help="the least score of a box")
    group.add_argument(
        "--detector-size",
        type=int,
        choices=range(128, 1025),
        metavar="PIXELS",
        help="the shorter side for DETR and its kin (default: 400)",
    )
    group.add_argument(
        "--tagger", metavar="NAME", help="a spaCy pipeline (default: like en_core_web_md)"
    )
    group.add_argument(
        "--multilingual-model",
        metavar="NAME",
        help=f"for a source that is not English (default: {MULTILINGUAL_MODEL})",
    )
