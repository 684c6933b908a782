"""Serve a page to try and review translations on, and LibreTranslate's API."""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.settings import language_pair
from fairseq_mmt.cli import _models, _options, _ready, translate
from fairseq_mmt.common.errors import InputError

if TYPE_CHECKING:
    from fairseq_mmt.captions.server.review.description import Choices
    from fairseq_mmt.captions.translator import Translator

_COLUMNS = ("text_column", "image_column", "gender_column", "formality_column", "sheet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a pair like en-de, or a folder made by export"
    )
    parser.add_argument("--port", type=_port, default=5000, help="0 takes any (default: 5000)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="any other than this machine's needs MMT_SERVE_KEY"
    )
    for name, help_text in (
        ("host", "answer to this name too, as behind a proxy; may be repeated"),
        ("origin", "let this web page or extension use the API; may be repeated"),
    ):
        parser.add_argument(f"--allow-{name}", action="append", metavar="NAME", help=help_text)
    parser.add_argument(
        "--batch-size",
        type=_options.positive,
        default=ServedModel._field_defaults["batch_size"],
        help="captions in one turn, for which others wait (default: %(default)s)",
    )
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")
    _models.add_stand_ins(parser)
    group = parser.add_argument_group("reviews")
    group.add_argument("--input", type=Path, metavar="PATH", help="a file or folder to review")
    group.add_argument("--images", type=Path, metavar="DIR", help="(default: beside the input)")
    for name in _COLUMNS:
        flag, action = f"--{name.replace('_', '-')}", "append" if name == "text_column" else "store"
        group.add_argument(flag, action=action, metavar="NAME", help="as for translate")
    group.add_argument(
        "--workspace",
        type=Path,
        metavar="DIR",
        help="where edits and uploads are kept (default: ~/.local/share/fairseq_mmt/reviews)",
    )
    _ready.add_choices(ready := _ready.add_parts(parser))
    ready.add_argument(
        "--explain",
        action="store_const",
        const=True,
        help="with --server, ask again without the picture, to show what it changed",
    )
    _models.add_search(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.captions.server.access import Access
    from fairseq_mmt.captions.server.app import build_app
    from fairseq_mmt.captions.server.listening import address_of, listen, server_of
    from fairseq_mmt.captions.server.review.workspace import Workspace, usual_root

    access = Access.of(args.host, args.allow_host or (), args.allow_origin or ())
    model, choices = _served(args), _choices(args)
    with (
        listen(args.host, args.port) as listener,
        closing(Workspace(args.workspace or usual_root(), model)) as workspace,
    ):
        place = f"/#review/{workspace.open_named(choices)}" if choices else ""
        server = server_of(build_app(workspace, access))
        print(f"Serving {args.model} at {address_of(listener)}{place}", flush=True)
        print(f"Edits are kept in {workspace.folder}. Ctrl+C ends the server.", flush=True)
        server.run([listener])


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, but is {text}")
    return int(text)


def _choices(args: argparse.Namespace) -> "Choices | None":
    from fairseq_mmt.captions.server.review.description import Choices

    columns = {name: getattr(args, name) for name in _COLUMNS}
    if not args.input:
        if args.images or any(columns.values()):
            raise InputError(
                "--images, --sheet and the flags for columns go with --input. Give one."
            )
        return None
    translate.check_images(args)
    images = args.images and str(args.images.resolve())
    # A link to a file stays one, since the pictures are looked for beside it.
    unresolved = args.input.parent.resolve() / args.input.name
    path = args.input.resolve() if args.input.is_dir() else unresolved
    return Choices(input=str(path), images=images, **columns)


def _served(args: argparse.Namespace) -> ServedModel:
    from fairseq_mmt.exported.folder import takes_terms

    pair = translate.languages_of(args.model)
    is_ready = bool(language_pair(args.model)) or takes_terms(args.model)
    # Without the glossary, since a term concerns only the rows that mention it.
    settings = translate.job_settings(_as_for_translate(args, None))
    load, is_remote = partial(_load, args), bool(args.server)
    return ServedModel(*pair, load, is_ready, settings, args.glossary, args.batch_size, is_remote)


def _load(args: argparse.Namespace, glossary: Path | None) -> "Translator":
    return translate.load_translator(_as_for_translate(args, glossary))


def _as_for_translate(args: argparse.Namespace, glossary: Path | None) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | {"glossary": glossary, "json": False})
