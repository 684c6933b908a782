"""Score files of translations. Take this if they are made already.

It gives BLEU, chrF, TER, Meteor, LTA and senses, with signatures and significance.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from fairseq_mmt.cli import _options, _systems
from fairseq_mmt.common.errors import InputError, check_line_counts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _systems.add_systems(parser, "HYP", "a plain file, or a log of fairseq-generate")
    group = parser.add_argument_group("references: --lang and --ref, --commute, or --data")
    group.add_argument("--lang", type=str.lower, help="the target language, like de")
    group.add_argument("--ref", type=Path, action="append", help="may be repeated")
    group.add_argument("--lines", type=Path, metavar="FILE", help="the references' line numbers")
    pairs = "pairs in CoMMuTE's layout: adds the sense score"
    group.add_argument("--commute", type=Path, metavar="DIR", help=pairs)
    group.add_argument("--data", type=Path, metavar="DATA_BIN")
    group.add_argument("--split", default="test", help="of --data (default: %(default)s)")
    second = "a second set, side by side"
    group.add_argument("--compare-ref", type=Path, action="append", metavar="REF", help=second)
    _options.add_subset(parser)
    parser.add_argument(
        "--normalize", action="store_true", help="lower-case and tokenise raw files as Multi30K was"
    )
    parser.add_argument(
        "--tokenize",
        choices=["none", "13a", "intl", "char", "zh"],
        help="for BLEU (default: none, and 13a for --commute)",
    )
    _options.add_metrics(parser)
    group = parser.add_argument_group("significance")
    group.add_argument("--confidence", action="store_true", help="add 95%% intervals")
    group.add_argument("--baseline", metavar="NAME_OR_HYP", help="test the others against it")
    group.add_argument("--resamples", type=_options.positive, default=1000)
    group.add_argument("--seed", type=_options.positive, default=1)
    parser.add_argument(
        "--examples", type=int, default=0, metavar="N", help="show N sentences where systems differ"
    )
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.metrics import scoring
    from fairseq_mmt.research.metrics.scores import Scores
    from fairseq_mmt.research.metrics.test_set import TestSet

    if sum(map(bool, (args.data, args.ref, args.commute))) != 1 or (args.ref and not args.lang):
        raise InputError("give either --lang and --ref, or --data, or --commute.")
    if args.commute and args.compare_ref:
        raise InputError("--compare-ref does not go with --commute. Score each set alone.")
    chooses_form = args.commute and not (args.tokenize or args.normalize)
    args.tokenize = args.tokenize or ("13a" if args.commute and not args.normalize else "none")
    files = _systems.named_systems(args.paths, args.system)
    baseline = args.baseline and _systems.find_baseline(files, args.baseline)
    if args.data:
        databin = DataBin.open(args.data)
        sets = [TestSet.of_split(databin, args.split)]
        args.normalize |= databin.manifest.cased  # its models write raw text
    elif args.commute:
        sets = [TestSet.of_pairs(args.commute, args.lang)]
    else:
        sets = [TestSet.of_files(args.ref, args.lang, args.lines)]
    if args.compare_ref:
        other = TestSet.of_files(args.compare_ref, sets[0].lang)
        check_line_counts(other.name, len(other), sets[0].name, len(sets[0]))
        sets.append(replace(sets[0], name=other.name, references=other.references))
    if args.normalize:
        sets = [scoring.with_normalized_references(test_set) for test_set in sets]
    scoring.check_references(sets, args.tokenize)
    positions = sets[0].positions(args.subset)
    systems = scoring.keeping(scoring.read_systems(files, sets[0], args.normalize), positions)
    metrics = _options.metric_choice(args, args.tokenize).build(sets[0], positions)
    if chooses_form:
        metrics = scoring.fair_to_lower_case(metrics, systems, sets[0])
    resamples = args.resamples if args.confidence or baseline or args.commute else 0
    scores, *others = (
        Scores(systems, test_set.keeping(positions), metrics, baseline, resamples, args.seed)
        for test_set in sets
    )
    if args.format == "json":
        print(json.dumps(scores.records(*others), indent=1))
        return
    print((scores.comparison(others[0]) if others else scores.table()).render(args.format))
    if args.examples > 0 and args.format == "text":
        print(scoring.differences(systems, sets[0].keeping(positions), args.examples))
