"""The flags of ``evaluate`` that name its systems and its test sets."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_mmt.cli import _models, _systems
from fairseq_mmt.common.errors import InputError

if TYPE_CHECKING:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
    from fairseq_mmt.research.experiments.entrants import Entrant


def add_entrants(parser: argparse.ArgumentParser) -> None:
    _systems.add_runs(parser)
    repeated = partial(parser.add_argument, nargs=3, action="append", default=[])
    repeated(
        "--output-file",
        metavar=("NAME", "SPLIT", "FILE"),
        help="a system's translations of a split; repeat it for other splits, systems and seeds",
    )
    repeated(
        "--server-system",
        metavar=("NAME", "URL", "MODEL"),
        help="a vision-language model behind a server, as for translate --server; may be repeated",
    )
    parser.add_argument("--splits", nargs="+", help="(default: all but train and valid)")


def entrants(args: argparse.Namespace) -> list["Entrant"]:
    """The baseline first. Then come runs, servers and files, each in the order given."""
    from fairseq_mmt.research.experiments.entrants import Entrant

    is_named = args.paths or args.system or not (args.output_file or args.server_system)
    runs = _systems.named_systems(args.paths, args.system) if is_named else {}
    for name, _, _ in args.server_system:
        if name in runs:
            raise InputError(f"the system {name} is given twice. Choose another name for one.")
        runs[name] = []
    for name, _, _ in args.output_file:
        runs.setdefault(name, [])
    runs, options = _systems.baseline_first(runs, args.baseline), _models.ready_options(args)
    systems = {name: Entrant(name, paths, ready_options=options) for name, paths in runs.items()}
    for name, url, model in args.server_system:
        systems[name].ready_options = {"server": url, "text_model": model}
        systems[name].serves_all_pairs = True
    for name, split, file in args.output_file:
        systems[name].files.setdefault(split, []).append(Path(file))
    return list(systems.values())


def test_sets(
    args: argparse.Namespace, databin: "DataBin | None", systems: Sequence["Entrant"]
) -> list["EvaluatedSet"]:
    """The test sets of ``--splits``, or else all that some system has translations of."""
    from fairseq_mmt.databin.corpora.commute import commute_folders, commute_languages
    from fairseq_mmt.databin.stored.splits import StoredSplit
    from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet

    folders = {} if databin else commute_folders(args.data)
    known = databin.splits if databin else list(folders)
    with_files = [split for system in systems for split in system.files]
    named = [split for split, *_ in args.references] + [flag[2] for flag in args.sentence_scores]
    for split in (*(args.splits or ()), *with_files, *named):
        if split not in known:
            raise InputError(f'{args.data} has no split "{split}", only {", ".join(known)}.')

    def is_usual(split: str) -> bool:
        langs = databin.langs if databin else commute_languages(folders[split])
        is_test = split.rstrip("0123456789") not in ("train", "valid")
        text = StoredSplit(databin, split) if databin else None
        is_test &= text is None or text.has_target or bool(text.items)
        is_served = (databin and not with_files) or any(s.runs_on(split, langs) for s in systems)
        return split in with_files or (is_test and bool(is_served))

    splits = dict.fromkeys(args.splits or filter(is_usual, known))
    if not splits:
        raise InputError(
            f"{args.data} has no test set with references for these systems. It has "
            f"{', '.join(known)}. Use add-split, or --splits."
        )
    where = args.subset, args.images
    return [
        EvaluatedSet.of_split(databin, split, *where)
        if databin
        else EvaluatedSet.of_pairs(split, folders[split], *where)
        for split in splits
    ]
