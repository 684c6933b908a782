"""A trained model as users name it: a checkpoint, or the folder that ``run`` made."""

from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.experiments.run_record import read_record
from fairseq_mmt.support.errors import InputError

MODEL = "model.pt"


class Trained(NamedTuple):
    checkpoint: Path
    search: dict[str, float]  # a run's own beam and penalties


def find_trained(path: Path) -> Trained:
    if not path.is_dir():
        return Trained(path, {})
    for name in (MODEL, "checkpoint_best.pt", "checkpoint_last.pt"):
        if (path / name).is_file():
            record = read_record(path)
            return Trained(path / name, record.search if record else {})
    raise InputError(f"{path} holds no {MODEL} and no checkpoint. Let its training finish.")
