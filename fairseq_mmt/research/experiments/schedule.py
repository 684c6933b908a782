"""How many updates a run will make, so that its learning rate reaches zero with the last."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.experiments.recipes import Recipe


class Schedule(NamedTuple):
    updates: int
    whole_epochs: int
    ends_inside_epoch: bool


def whole_number(flags: Mapping[str, str], flag: str, usual: int) -> int:
    if not (value := flags.get(flag, str(usual))).isdecimal():
        raise InputError(f'{flag} must be a whole number, but is "{value}".')
    return int(value)


def schedule_of(databin: DataBin, recipe: Recipe, flags: Mapping[str, str], gpus: int) -> Schedule:
    """``flags`` are the user's flags for ``fairseq-train``. There, 0 stands for no limit."""
    epochs = whole_number(flags, "--max-epoch", recipe.epochs)
    most = whole_number(flags, "--max-update", recipe.updates or 0)
    if not (epochs or most):
        if recipe.warmup is not None:
            raise InputError("with --max-epoch 0 the training has no end. Give --max-update too.")
        return Schedule(0, 0, False)
    batches, updates, epoch = _batches(databin, recipe, flags, gpus), 0, 0
    # One value for each epoch, and the last for all later ones.
    values = flags.get("--update-freq", "1").strip("[]").split(",")
    freqs = [whole_number({"--update-freq": v.strip()}, "--update-freq", 1) or 1 for v in values]
    while (not epochs or epoch < epochs) and (not most or updates < most):
        updates += -(-batches // freqs[min(epoch, len(freqs) - 1)])
        epoch += 1
    is_cut = bool(most) and updates > most
    return Schedule(most if is_cut else updates, epoch - is_cut, is_cut)


def released_updates(databin: DataBin, recipe: Recipe, flags: Mapping[str, str]) -> int:
    """The number of updates as version 0.1.0 counted it, by which its runs are recognised."""
    size = max(1, whole_number(flags, "--batch-size", recipe.batch_size))
    batches = -(-databin.split_entry("train").sentences // size)
    updates = whole_number(flags, "--max-epoch", recipe.epochs) * batches
    most = whole_number(flags, "--max-update", recipe.updates or 0)
    return min(updates, most) if most and recipe.is_pretrained else updates


def _batches(databin: DataBin, recipe: Recipe, flags: Mapping[str, str], gpus: int) -> int:
    split = flags.get("--train-subset", "train")
    size = whole_number(flags, "--batch-size", recipe.batch_size)
    if not (size := whole_number(flags, "--max-sentences", size)):
        raise InputError("--batch-size must be at least 1.")
    sentences = databin.split_entry(split).sentences
    if not (tokens := whole_number(flags, "--max-tokens", 0)):
        return -(-sentences // size)
    from fairseq.data.data_utils import batch_by_size
    from fairseq.data.indexed_dataset import MMapIndexedDataset

    sides = [
        MMapIndexedDataset(str(databin.path / databin.tokens_stem(split, lang)))
        for lang in databin.langs
    ]
    source, target = (np.array(side.sizes, np.int64) for side in sides)
    lengths = np.maximum(source, target)[np.lexsort((target, source))]  # in fairseq's order
    lengths = lengths[lengths <= tokens]  # training refuses longer ones, or is told to skip them
    batches = batch_by_size(np.arange(len(lengths)), None, lengths, tokens, max(1, size // gpus))
    return max(1, -(-len(batches) // gpus))
