"""analyse a study's answer files, or judgements collected elsewhere as CSV"""

import argparse
import json
import sys
from pathlib import Path

from fairseq_mmt.cli._options import add_format
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs = "the study's folder and then answer files or folders; or CSV files"
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=inputs)
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the distributions")
    parser.add_argument("--write-csv", type=Path, metavar="FILE", help="a row for each judgement")
    parser.add_argument("--write-reference", type=Path, metavar="FILE", help="what raters wrote")
    subset = "the lines that were edited or needed the picture"
    parser.add_argument("--write-subset", type=Path, metavar="FILE", help=subset)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.studies import comparisons, post_edits, ratings, spreadsheet
    from fairseq_mmt.research.studies.answers import read_answers
    from fairseq_mmt.research.studies.result import plot

    first, *others = args.paths
    if first.is_dir() or first.suffix.lower() == ".json":
        answers = read_answers(first, others or [first])
    else:
        answers = spreadsheet.read_csv(args.paths)
    kind, rows, lang, line_count, *_ = answers
    if (args.write_reference or args.write_subset) and "text" not in rows[0]:
        raise InputError(
            "--write-reference and --write-subset are for post-editing and translation studies."
        )
    if args.write_csv:
        spreadsheet.write_csv(args.write_csv, rows)
    result = {
        "pairwise": lambda: comparisons.analyse_pairwise(rows),
        "direct": lambda: comparisons.analyse_direct(rows),
        "rating": lambda: ratings.analyse_ratings(rows),
        "post-editing": lambda: post_edits.analyse_post_editing(rows, lang),
        "translation": lambda: post_edits.analyse_translation(rows),
    }[kind]()
    if args.plot:
        plot(result, args.plot)
    if args.write_subset:
        write_lines(args.write_subset, result.lines)
    if args.write_reference:
        print(post_edits.write_reference(args.write_reference, rows, line_count), file=sys.stderr)
    turnout, turnout_note = answers.turnout()
    if args.format == "json":
        print(json.dumps({"kind": kind, **turnout, **result.values}, indent=1))
    else:
        main, *more = result.tables
        tables = [main._replace(notes=[turnout_note, *main.notes]), *more]
        print("\n\n".join(table.render(args.format) for table in tables))
