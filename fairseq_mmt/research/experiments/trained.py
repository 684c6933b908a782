"""A trained model as users name it: a checkpoint, a run's folder, or several joined by colons."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.experiments.run_record import read_record

MODEL = "model.pt"


class Trained(NamedTuple):
    checkpoints: list[Path]
    search: dict[str, Any]  # a run's own beam and penalties, or those of an ensemble's first


def find_trained(path: Path) -> Trained:
    if not path.exists() and os.pathsep in str(path):
        members = [find_trained(Path(part)) for part in str(path).split(os.pathsep) if part]
        if members:
            return Trained([c for member in members for c in member.checkpoints], members[0].search)
    if not path.is_dir():
        return Trained([path], {})
    for name in (MODEL, "checkpoint_best.pt", "checkpoint_last.pt"):
        if (path / name).is_file():
            record = read_record(path)
            return Trained([path / name], record.search if record else {})
    raise InputError(f"{path} holds no {MODEL} and no checkpoint. Let its training finish.")
