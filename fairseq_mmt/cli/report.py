"""Compare runs in one HTML file. Take this to read their sentences side by side."""

import argparse
from pathlib import Path

from fairseq_mmt.cli import _models, _options, _systems
from fairseq_mmt.research.experiments.plugin import load_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_databin(parser)
    _systems.add_runs(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="HTML")
    _options.add_images(parser, "where the photographs are, if not where prepare saw them")
    _models.add_probe_options(parser)
    _options.add_metrics(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
    from fairseq_mmt.research.metrics.test_set import TestSet

    systems = _systems.baseline_first(
        _systems.named_systems(args.paths, args.system), args.baseline
    )
    databin, choice = DataBin.open(args.data), _options.metric_choice(args)
    folders = SplitPhotos.of(databin, args.images, required=False)
    folders.require_unchanged(databin, args.split)
    choice.build(TestSet.of_split(databin, args.split), [])  # fails now, not after the probes
    load_plugin(args.user_dir)
    from fairseq_mmt.research.evaluation.report.page import probe_table, write_report

    evaluator = _models.evaluator(args, databin, with_bleu=True)
    findings = {
        name: [evaluator.findings(run, args.split) for run in runs]
        for name, runs in systems.items()
    }
    scores = write_report(args.output, databin, args.split, findings, choice, folders, args.subset)
    tables = scores.table().render(), probe_table(findings).render()
    print(*tables, f"wrote {args.output}", sep="\n\n")
