"""Translate a caption with its photograph, or a table of them."""

import argparse
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_mmt.captions.options import flag_of, usual_batch_size
from fairseq_mmt.captions.settings import language_pair
from fairseq_mmt.cli import _models, _options, _ready, _streams
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_state, parse_json, write_text
from fairseq_mmt.common.versions import __version__
from fairseq_mmt.common.workarounds import import_thinc_alone
from fairseq_mmt.research.experiments.plugin import load_plugin

if TYPE_CHECKING:
    from fairseq_mmt.loading import Translator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a pair like en-de, or a folder made by export"
    )
    parser.add_argument("sentence", nargs="?", help="without it, rows are read from --input")
    parser.add_argument("--image", metavar="PHOTO")
    parser.add_argument(
        "--regions",
        metavar="JSON",
        help='in place of the detector: [{"box": [x0, y0, x1, y1], "tokens": [1], "label": "hat"}]',
    )
    parser.add_argument("--draw", type=Path, metavar="PNG", help="the photograph with its words")
    parser.add_argument("--json", action="store_true", help="print senses, links and scores too")
    parser.add_argument("--nbest", type=_options.positive, default=1, help="how many translations")
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")
    _models.add_stand_ins(parser)
    group = parser.add_argument_group("many captions")
    group.add_argument(
        "--input",
        type=Path,
        metavar="PATH",
        help="CSV, TSV, .xlsx, Parquet, JSON (also COCO's and Karpathy's), JSON Lines, text, or a "
        "folder of pictures (default: standard input)",
    )
    group.add_argument(
        "--output", type=Path, metavar="PATH", help="in the input's form; a killed job resumes"
    )
    group.add_argument(
        "--replace", action="store_true", help="write each translation in its caption's place"
    )
    group.add_argument(
        "--embed",
        choices=("copy", "sidecar"),
        help="for a folder: write the translations into XMP, in copies or in .xmp files",
    )
    group.add_argument(
        "--fetch-pictures", action="store_true", help="download those that are named by URL"
    )
    group.add_argument(
        "--fetch-from",
        action="append",
        default=[],
        metavar="HOST",
        help="a host in a private network that --fetch-pictures may ask; may be repeated",
    )
    group.add_argument(
        "--images", type=Path, metavar="DIR", help="where its photographs are (default: beside it)"
    )
    group.add_argument(
        "--text-column",
        action="append",
        metavar="NAME",
        help="may be repeated (default: sentence, or else caption, text or alt)",
    )
    group.add_argument(
        "--image-column", metavar="NAME", help="(default: image, or the one that names photographs)"
    )
    group.add_argument("--gender-column", metavar="NAME", help="each row's person: female or male")
    group.add_argument(
        "--formality-column", metavar="NAME", help="how each row addresses: formal or informal"
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: all with captions)")
    local, other = map(usual_batch_size, (True, False))
    group.add_argument(
        "--batch-size",
        type=_options.positive,
        help=f"rows at a time (default: {local}, or {other} with --server or an exported model)",
    )
    _ready.add_choices(_ready.add_parts(parser))
    _models.add_search(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    load = cache(lambda: load_translator(args))
    if args.sentence is not None:
        from fairseq_mmt.captions.requests import Request
        from fairseq_mmt.captions.terminal import translate_one

        regions = None if args.regions is None else parse_json(args.regions, "--regions")
        request = Request(args.sentence, args.image, regions)
        text = translate_one(load, request, args.nbest, args.draw, args.json)
        write_text(args.output, text) if args.output else print(text, end="")
        return 0
    return _translate_rows(args, load)


def _translate_rows(args: argparse.Namespace, load: "Callable[[], Translator]") -> int:
    from fairseq_mmt.captions.formats.columns import Columns
    from fairseq_mmt.captions.formats.listings import JsonListing
    from fairseq_mmt.captions.jobs.delivery import Delivery
    from fairseq_mmt.captions.jobs.forms import open_form, writer_for
    from fairseq_mmt.captions.jobs.job import BatchJob
    from fairseq_mmt.captions.jobs.saving import save

    source_lang, language = languages_of(args.model)
    columns = Columns(
        args.text_column,
        args.image_column,
        args.images or (args.input.parent if args.input else Path()),
        args.gender_column,
        args.formality_column,
        fetches=args.fetch_pictures,
        sheet=args.sheet,
        language=source_lang,
    )
    form = open_form(args.input, columns, whole=bool(args.output))
    writer = JsonListing() if args.json else writer_for(form, args.output, language, args.embed)
    usual = usual_batch_size(bool(language_pair(args.model)) and not args.server)
    batch_size = 1 if not args.input and sys.stdin.isatty() else args.batch_size or usual
    delivery = Delivery(form, writer, args.replace, args.json)
    job = BatchJob(load, delivery, batch_size, args.nbest, args.fetch_from)
    if args.output:
        save(job, args.output, _settings(args), language)
    else:
        job.print(sys.stdout, _streams.prints_to_a_new_file(), _streams.is_unread)
    return job.tally.report(args.output)


def languages_of(model: Path) -> tuple[str, str]:
    if pair := language_pair(model):
        return pair
    from fairseq_mmt.exported.folder import read_config

    config = read_config(model)
    return config.source_lang, config.target_lang


def check_images(args: argparse.Namespace) -> None:
    if args.images and args.input and args.input.is_dir():
        raise InputError("a folder's pictures are in that folder. Leave out --images.")
    if args.images and not args.images.is_dir():
        raise InputError(f"--images must name a folder, but is {args.images}.")


def _check(args: argparse.Namespace) -> None:
    if args.sentence is None and (args.image is not None or args.regions or args.draw):
        raise InputError("--image, --regions and --draw go with a sentence. Give one.")
    if args.sentence is not None and args.input:
        raise InputError("give a sentence or --input, not both.")
    if args.sentence is not None and (args.gender_column or args.formality_column):
        raise InputError("--gender-column and --formality-column go with rows, not a sentence.")
    of_rows = ("replace", "embed", "fetch_pictures", "sheet")
    if args.sentence is not None and (flags := [name for name in of_rows if getattr(args, name)]):
        raise InputError(f"{flag_of(flags[0])} goes with --input, not a sentence.")
    if args.fetch_from:
        from fairseq_mmt.captions.jobs.fetching import host_names

        if not args.fetch_pictures:
            raise InputError("--fetch-from goes with --fetch-pictures. Give both.")
        host_names(args.fetch_from)
    if args.output:
        from fairseq_mmt.captions.jobs.places import check_output_name

        check_output_name(args.output, is_for_one_sentence=args.sentence is not None)
    if args.json and (args.replace or args.embed):
        raise InputError("--json lists the rows, so it goes with neither --replace nor --embed.")
    if args.sentence is None and args.nbest > 1 and not args.json:
        raise InputError("a row has room for one translation. Pass --json with --nbest.")
    if args.draw and not args.image:
        raise InputError("--draw needs --image.")
    check_images(args)
    languages_of(args.model)  # refuses a bad folder before the seconds that torch takes to import


def load_translator(args: argparse.Namespace) -> "Translator":
    if not language_pair(args.model):
        load_plugin(args.user_dir)
    elif not args.server and not args.tagger:
        import_thinc_alone()
    from fairseq_mmt.loading import Translator

    return Translator.load(args.model, **_options_of(args))


def _options_of(args: argparse.Namespace) -> dict[str, Any]:
    return _ready.options(args) | ({"explain": True} if args.server and args.json else {})


def job_settings(args: argparse.Namespace) -> object:
    """Everything but the row itself that decides a translation: the version and the flags."""
    return [__version__, *_settings(args)]


def _settings(args: argparse.Namespace) -> list[object]:
    """The flags and the state of their files. No version, so a job resumes after an upgrade."""
    options = {**_options_of(args), "model": args.model}
    for name in ("server_requests", "server_timeout"):  # which a user changes in order to resume
        options.pop(name, None)
    names = [str(name) for v in options.values() for name in (v if isinstance(v, list) else [v])]
    return [sorted(options), names, [file_state(Path(name)) for name in names]]
