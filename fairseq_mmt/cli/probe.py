"""Give a model wrong pictures or hidden words. Take this to see if it uses the picture."""

import argparse
from pathlib import Path

from fairseq_mmt.captions.settings import ReadySettings, language_pair
from fairseq_mmt.cli import _models, _options, _ready
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.research.experiments.plugin import load_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("probe", choices=["wrong-picture", "masked", "grounding", "contrastive"])
    parser.add_argument(
        "data", type=Path, metavar="DATA_BIN", help="or, for a ready translator, CoMMuTE's folder"
    )
    parser.add_argument(
        "model", type=Path, metavar="RUN", help="a checkpoint, a run's folder, or a pair like en-de"
    )
    _models.add_probe_options(parser)
    parser.set_defaults(split=None)
    group = parser.add_argument_group("masked")
    group.add_argument(
        "--hide-words", default="heads", help="colours, heads or after-K (default: %(default)s)"
    )
    group.add_argument("--one-at-a-time", action="store_true", help="translate once for each word")
    group = _ready.add_parts(parser)
    _options.add_images(group, "where the pictures are (default: images, in or beside the folder)")
    _options.add_format(parser)


def run(args: argparse.Namespace) -> None:
    pair = language_pair(args.model)
    result = _probe_ready(args, pair) if pair else _probe_trained(args)
    _options.print_result(result, args.format)


def _probe_ready(args: argparse.Namespace, pair: tuple[str, str]) -> _options.Tabular:
    if args.probe != "contrastive":
        raise InputError(f"{args.probe} is for trained models. {args.model} has: contrastive.")
    from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
    from fairseq_mmt.research.evaluation.probes.contrastive import contrastive, ready_scores

    settings = ReadySettings.of(pair, _ready.options(args))
    test = EvaluatedSet.of_pairs(args.data.name, args.data, args.subset, args.images, pair)
    photos = test.photos()
    return contrastive(ready_scores(settings, test, [at for at in test.positions if photos[at]]))


def _probe_trained(args: argparse.Namespace) -> _options.Tabular:
    from fairseq_mmt.research.experiments.trained import find_trained

    checkpoints, run_search = find_trained(args.model)
    load_plugin(args.user_dir)
    from fairseq_mmt.research.evaluation.probes import contrastive, grounding, masked, wrong_picture
    from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel

    split = args.split or ("commute" if args.probe == "contrastive" else "test")
    search = _models.search(args, run_search)
    probed = ProbedModel(
        checkpoints, args.data, split, search, args.link_set, args.subset, args.cpu
    )
    if args.probe == "wrong-picture":
        return wrong_picture.wrong_picture(probed, args.shuffles, args.seed)
    if args.probe == "masked":
        return masked.masked(probed, args.hide_words, args.one_at_a_time, args.seed)
    if args.probe == "grounding":
        return grounding.grounding(probed)
    for notice in contrastive.contrastive_notices(probed):
        warn(notice)
    return contrastive.contrastive(contrastive.trained_scores(probed))
