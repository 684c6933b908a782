"""Finds the subcommand, and turns an error into one line."""

import argparse
import atexit
import gc
import io
import os
import sys
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

from fairseq_mmt import InputError, __version__
from fairseq_mmt.cli._streams import outliving_readers
from fairseq_mmt.common.allocator import reuse_freed_memory
from fairseq_mmt.common.extras import missing_extra
from fairseq_mmt.common.failures import plain_words
from fairseq_mmt.common.own_inputs import check_is_no_output, writing_to
from fairseq_mmt.common.replacement import NO_ROOM
from fairseq_mmt.common.threads import share_the_machine

_JOBS = {
    "Translate captions": "translate serve download",
    "Train": "run pipeline experiment average export",
    "Judge translations and models": "evaluate score report probe study install-meteor",
    "Make a data-bin": "prepare attach add-split pairs inspect demo import-visual-genome",
    "Add to it what a method reads": "extract import-features detect score-links terms vectors "
    "train-vectors cca choices",
}
_OUTPUTS = str.split("output draw plot write_csv write_items write_reference write_subset")


class _Subcommand(argparse.ArgumentParser):
    """Lets positional arguments follow flags: ``translate MODEL --image PHOTO "a sentence"``."""

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        if self._subparsers or getattr(self, "_is_parsing", False):
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


def _parser(first_word: str = "") -> argparse.ArgumentParser:
    """The parser of all commands, or only of ``first_word``, so that no other is imported."""
    is_named = any(first_word in names.split() for names in _JOBS.values())
    parser = argparse.ArgumentParser(
        prog="fairseq-mmt",
        usage="%(prog)s COMMAND ...",
        description="Translates a sentence with the help of its picture. To start:\n"
        '  fairseq-mmt translate en-de --image PHOTO "A caption."',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(
        required=True,
        prog=parser.prog,
        metavar="COMMAND",
        help=argparse.SUPPRESS,
        parser_class=_Subcommand,
    )
    lines = []
    for job, names in _JOBS.items():
        lines.append(f"\n{job}:")
        for name in names.split():
            if is_named and name != first_word:
                continue
            module = import_module(f"fairseq_mmt.cli.{name.replace('-', '_')}")
            subparser = subparsers.add_parser(name, description=module.__doc__, allow_abbrev=False)
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
            summary, indent = str(module.__doc__).partition("\n")[0], f"  {name:22}"
            lines += textwrap.wrap(summary, 100, initial_indent=indent, subsequent_indent=" " * 24)
    parser.epilog = "\n".join(lines).lstrip()
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if "torch" not in sys.modules:
        share_the_machine()
        atexit.register(gc.freeze)  # or Python spends a second on its way out, looking for garbage
    words = sys.argv[1:] if argv is None else argv
    args = _parser(*words[:1]).parse_args(words)
    if not args.run.__module__.endswith((".translate", ".serve")):  # which must fit a small laptop
        reuse_freed_memory()
    warnings.filterwarnings("ignore", "Image size")  # Pillow's, from 89 megapixels. We have a limit
    warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about damaged EXIF
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as every file that is read, whatever the locale
    with outliving_readers():
        return _status(args)


def _run(args: argparse.Namespace) -> int | None:
    values = vars(args)
    named = {f"--{name.replace('_', '-')}": values[name] for name in _OUTPUTS if values.get(name)}
    if len({os.path.realpath(path) for path in named.values()}) < len(named):
        raise InputError(f"{' and '.join(named)} must each name a file of its own.")
    with writing_to({flag: path for flag, path in named.items() if path.is_file()}):
        for name in values.keys() - {*_OUTPUTS, "sentence"}:
            check_is_no_output(
                *(values[name] if isinstance(values[name], list) else [values[name]])
            )
        return args.run(args)


def _status(args: argparse.Namespace) -> int:
    try:
        status = _run(args) or 0
        print(end="", flush=True)
    except (InputError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in NO_ROOM
        print(f"error: {plain_words(error) if is_full else error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        translates = args.run.__module__.endswith((".translate", ".serve", ".download"))
        if not (advice := missing_extra(error, translates)):
            raise
        print(f"error: {advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return status
