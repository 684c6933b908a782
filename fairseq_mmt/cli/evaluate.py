"""Compare runs, ensembles and the ready translator over several splits, in one table."""

import argparse
import json
import shutil
from contextlib import suppress
from pathlib import Path

from fairseq_mmt.cli import _models, _options, _ready, _systems
from fairseq_mmt.support.errors import InputError, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    _systems.add_systems(parser, "RUN", "a checkpoint, a run's folder, an ensemble A:B, or en-de")
    parser.add_argument("--baseline", metavar="NAME_OR_RUN", help="(default: the first)")
    parser.add_argument("--splits", nargs="+", help="(default: all but train and valid)")
    _models.add_probe_options(parser, with_split=False)
    parser.add_argument("--resamples", type=_options.positive, default=1000)
    group = parser.add_argument_group("metrics")
    group.add_argument("--meteor-jar", type=Path, metavar="JAR", help="if it is not found")
    group.add_argument("--no-meteor", action="store_true")
    group.add_argument(
        "--lta", type=Path, action="append", default=[], metavar="FILE", help="may be repeated"
    )
    _ready.add_parts(parser)
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.corpus.databin import DataBin
    from fairseq_mmt.metrics.scoring import MetricChoice
    from fairseq_mmt.metrics.test_set import TestSet

    systems, databin = _systems.baseline_first(args), DataBin.open(args.data)
    splits = args.splits or [
        name
        for name, entry in databin.manifest.splits.items()
        if entry.has_target and name.rstrip("0123456789") not in ("train", "valid")
    ]
    if not splits:
        raise InputError(
            f"{args.data} has no test set with references. Use add-split, or --splits."
        )
    test_sets = {split: TestSet.of_split(databin, split) for split in splits}
    _models.load_plugin(args.user_dir)
    from fairseq_mmt.evaluation.comparison import Comparison, metrics_by_split

    choice = MetricChoice(
        meteor=_has_meteor(args), meteor_jar=None if args.no_meteor else args.meteor_jar
    )
    metrics = metrics_by_split(test_sets, choice, args.lta, args.subset)
    evaluator = _models.evaluator(args, databin, with_bleu=False)
    comparison = Comparison(args.resamples, args.seed)
    for split, test_set in test_sets.items():
        found = {
            name: [evaluator.findings(r, split) for r in runs] for name, runs in systems.items()
        }
        comparison.add(
            split, test_set.keeping(test_set.positions(args.subset)), metrics[split], found
        )
    if args.format == "json":
        print(json.dumps(comparison.records(), indent=1))
    else:
        print(comparison.table().render(args.format))


def _has_meteor(args: argparse.Namespace) -> bool:
    from fairseq_mmt.metrics.meteor import find_jar

    if args.no_meteor:
        return False
    with suppress(InputError):
        if find_jar(args.meteor_jar) and shutil.which("java"):
            return True
    warn("Meteor is left out. It needs Java, and fairseq-mmt install-meteor")
    return False
