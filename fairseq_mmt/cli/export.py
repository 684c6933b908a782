"""Write a trained model as one folder, for translate. It holds no pickle and needs no data-bin."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _linker, _models, _options
from fairseq_mmt.databin.steps.settings import LinkerFlags
from fairseq_mmt.research.experiments.plugin import load_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    parser.add_argument(
        "model", type=Path, metavar="RUN", help="a checkpoint, a run's folder, or A:B"
    )
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--link-set", metavar="NAME", help="(default: the checkpoint's)")
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="where the word vectors are, if they have moved"
    )
    _linker.add_linker(parser)
    _models.add_search(parser)
    _models.add_limits(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.research.experiments.trained import find_trained

    checkpoints, run_search = find_trained(args.model)
    load_plugin(args.user_dir)
    from fairseq_mmt.exported.export import export

    search, linker = _models.search(args, run_search), LinkerFlags.of(args)
    export(args.data, checkpoints, args.output, search, linker, args.link_set, args.vectors)
    print(f"wrote {args.output}")
