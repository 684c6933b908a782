"""Finds the subcommand, and turns an error into one line."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from fairseq_mmt import InputError, __version__
from fairseq_mmt.cli._outputs import inputs_protected
from fairseq_mmt.cli._streams import outliving_readers
from fairseq_mmt.kernels.allocator import reuse_freed_memory
from fairseq_mmt.support.failures import plain_words
from fairseq_mmt.support.files import NO_ROOM
from fairseq_mmt.support.threads import share_the_machine

_SUBCOMMANDS = (
    "demo",
    "prepare",
    "add-split",
    "inspect",
    "vectors",
    "train-vectors",
    "detect",
    "score-links",
    "extract",
    "import-features",
    "import-visual-genome",
    "cca",
    "terms",
    "run",
    "pipeline",
    "experiment",
    "average",
    "score",
    "install-meteor",
    "evaluate",
    "probe",
    "report",
    "export",
    "translate",
    "serve",
    "download",
    "study",
)


class _Subcommand(argparse.ArgumentParser):
    """Lets positional arguments follow flags: ``translate MODEL --image PHOTO "a sentence"``."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._subparsers or getattr(self, "_is_parsing", False):
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fairseq-mmt",
        description="Prepares data and evaluates models for fairseq-train --user-dir fairseq_mmt.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=_Subcommand)
    for name in _SUBCOMMANDS:
        module = import_module(f"fairseq_mmt.cli.{name.replace('-', '_')}")
        subparser = subparsers.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if "torch" not in sys.modules:
        share_the_machine()
        atexit.register(gc.freeze)  # or Python spends a second on its way out, looking for garbage
    args = _parser().parse_args(argv)
    if not args.run.__module__.endswith((".translate", ".serve")):  # which must fit a small laptop
        reuse_freed_memory()
    warnings.filterwarnings("ignore", "Image size")  # Pillow's, from 89 megapixels. We have a limit
    warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about damaged EXIF
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as every file that is read, whatever the locale
    with outliving_readers():
        return _status(args)


def _status(args: argparse.Namespace) -> int:
    try:
        with inputs_protected(args):
            status = args.run(args) or 0
        print(end="", flush=True)
    except (InputError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in NO_ROOM
        print(f"error: {plain_words(error) if is_full else error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return status
