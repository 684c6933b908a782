"""Run a grid from a config file. Take this for many systems, languages or seeds.

It skips what is finished.
"""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _options
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.experiments.plugin import load_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="YAML")
    parser.add_argument("--gpus", type=_options.positive, default=1, help="to split a batch over")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--index", type=int, metavar="N", help="only this run of --list")
    for flag, meaning in (
        ("--list", "print the runs with their indices"),
        ("--download", "fetch every model that the grid uses"),
        ("--prepare", "make the data-bins"),
        ("--tables", "write the tables and reports of the finished runs"),
    ):
        only.add_argument(flag, action="store_true", help=f"only {meaning}")


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.experiments.grid import read_grid

    grid = read_grid(args.config)
    if args.index is not None and not 0 <= args.index < len(grid.cells):
        raise InputError(f"--index must be from 0 to {len(grid.cells) - 1}, but is {args.index}.")
    if args.list:
        print(*(f"{index}\t{cell}" for index, cell in enumerate(grid.cells)), sep="\n")
    elif args.download:
        from fairseq_mmt.research.experiments.downloads import download_models

        print(*download_models(grid), sep="\n")
    elif args.prepare:
        grid.make_data()
    else:
        load_plugin(None)
        from fairseq_mmt.research.experiments.experiment import run_cells, write_summaries

        cells = grid.cells if args.index is None else [grid.cells[args.index]]
        failed = [] if args.tables else run_cells(grid, cells, args.gpus)
        if args.index is None:
            print(*write_summaries(grid), sep="\n")
        if failed:
            raise InputError(f"{len(failed)} of {len(cells)} runs failed: {', '.join(failed)}.")
