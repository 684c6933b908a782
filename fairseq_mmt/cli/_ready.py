"""Flags that name the parts of a ready translator."""

import argparse
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.options import LoadOptions
from fairseq_mmt.captions.settings import IMAGE_TEXT_MODEL, NO_MODEL, TEXT_MODEL, ReadySettings


def add_parts(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("the ready translator")
    group.add_argument(
        "--text-model",
        metavar="NAME",
        help=f"T5, Marian, M2M100 or NLLB (default: {TEXT_MODEL} for German and French, or else "
        "Opus-MT); with --server, the model's name there",
    )
    group.add_argument(
        "--server",
        metavar="URL",
        help="send captions and pictures to this OpenAI-compatible server, like "
        "http://localhost:11434/v1; a key comes from MMT_API_KEY",
    )
    group.add_argument(
        "--server-requests",
        type=int,
        metavar="N",
        help=f"side by side (default: {ReadySettings.server_requests})",
    )
    group.add_argument(
        "--server-timeout",
        type=float,
        metavar="SECONDS",
        help=f"for one request (default: {ReadySettings.server_timeout})",
    )
    group.add_argument("--image-text-model", metavar="NAME", help=f"(default: {IMAGE_TEXT_MODEL})")
    group.add_argument(
        "--similarity-model",
        metavar="NAME",
        help=f"the sentence encoder, which helps with senses and finds inventions, or {NO_MODEL}",
    )
    group.add_argument(
        "--dictionary",
        action="append",
        metavar="NAME",
        help="FreeDict's name for one, like eng-deu, or a dictd .index; may be repeated",
    )
    group.add_argument(
        "--wordnet", metavar="DIR", help=f"the folder with its data.noun, or {NO_MODEL}"
    )
    return group


def add_choices(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--glossary", type=Path, metavar="FILE", help="your own terms, CSV or TSV")
    group.add_argument(
        "--keep",
        action="append",
        metavar="TERM",
        help="leave this untranslated, in exactly this letter case; may be repeated",
    )
    group.add_argument(
        "--gender", metavar="female|male", help="of a person whom the caption leaves open"
    )
    group.add_argument("--formality", metavar="formal|informal", help="Sie or du, vous or tu")
    group.add_argument(
        "--guess-gender",
        action="store_true",
        help='let a person\'s looks decide between "Spieler" and "Spielerin"',
    )


def options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for ``Translator.load`` that the flags give."""
    names = LoadOptions.__annotations__
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
