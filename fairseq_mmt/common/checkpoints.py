"""Reads checkpoints with torch's safe loading, and averages them."""

import io
import re
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.failures import UNSAFE_CHECKPOINT
from fairseq_mmt.common.files import write_bytes
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.versions import check_version

CHECKPOINT_VERSION = 2
# torch's key for what a model's ``get_extra_state`` returns.
RECORD_KEY = "_extra_state"
TEXT_KEY = "text"
EQUATIONS_KEY = "equations"  # version 1 has none, and used the first
NETWORKS_KEY = "feature_networks"  # from version 2, for messages
PATIENCE_KEY = "validations_without_gain"
StateDict = Mapping[str, Any]  # tensors by name, and under RECORD_KEY the model's record
_COPIES = ("checkpoint_last", "checkpoint_best")


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"the checkpoint {path} does not exist. Check the path.")
    check_is_no_output(path)
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        record = state["model"][RECORD_KEY]
    except (UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError):
        raise InputError(f"{path}: {UNSAFE_CHECKPOINT}") from None
    check_version(record.get("format_version"), CHECKPOINT_VERSION, path)
    return state


def last_epochs(folder: Path, count: int) -> list[Path]:
    by_epoch = {
        int(match[1]): path
        for path in folder.iterdir()
        if (match := re.fullmatch(r"checkpoint(\d+)\.pt", path.name))
    }
    if len(by_epoch) < count:
        raise InputError(
            f"{folder} holds {len(by_epoch)} checkpoints of epochs, and --last asks for {count}. "
            f"Ask for fewer, or train with --keep-last-epochs {count}."
        )
    return [by_epoch[epoch] for epoch in sorted(by_epoch)[-count:]]


def average_checkpoints(paths: Sequence[Path], output: Path) -> None:
    """Writes the mean of their weights, which translates and fine-tunes but cannot be resumed."""
    state = read_checkpoint(paths[0])
    weights = state["model"]
    totals = {
        name: value.to(torch.float64, copy=True)
        for name, value in weights.items()
        if name != RECORD_KEY
    }
    for path in paths[1:]:
        other = read_checkpoint(path)["model"]
        if _identity(other) != _identity(weights):
            raise InputError(
                f"{path} and {paths[0]} differ in their architecture, sizes or data. "
                "Average checkpoints of one run."
            )
        for name, total in totals.items():
            total += other[name]
    for name, total in totals.items():
        weights[name] = (total / len(paths)).to(weights[name].dtype)
    state.pop("last_optimizer_state", None)
    content = io.BytesIO()
    torch.save(state, content)  # which would hide a full disk behind an error of its own
    write_bytes(output, content.getvalue())


def mend_cut_copies(folder: Path) -> None:
    """Copies the last and the best checkpoint again, if a kill has cut fairseq's copying short."""
    paths = sorted(folder.glob("checkpoint*.pt"), key=lambda path: path.stat().st_mtime_ns)
    cut = [path for path in paths if path.stem in _COPIES and not zipfile.is_zipfile(path)]
    if not cut or not (whole := next(filter(zipfile.is_zipfile, reversed(paths)), None)):
        return
    for path in cut:
        warn(f"{path} was cut short, and is copied again from {whole.name}")
        with replacing(path) as temporary:
            shutil.copyfile(whole, temporary)


def _identity(weights: StateDict) -> dict[str, object]:
    shapes = {name: value.shape for name, value in weights.items() if name != RECORD_KEY}
    ignored = dict.fromkeys((PATIENCE_KEY, TEXT_KEY, NETWORKS_KEY, "format_version"))
    return {**shapes, EQUATIONS_KEY: 1, **weights[RECORD_KEY], **ignored}
