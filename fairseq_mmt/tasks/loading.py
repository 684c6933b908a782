"""Loads a checkpoint with its task, and builds a beam search, outside fairseq's commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq.checkpoint_utils import load_model_ensemble_and_task
from fairseq.data import Dictionary
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.sequence_generator import SequenceGenerator
from omegaconf import DictConfig

from fairseq_mmt.common.checkpoints import RECORD_KEY, read_checkpoint
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.kernels.generator import speed_up
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.tasks.multimodal_translation import MultimodalTranslationTask

# What only the training command asked for.
_TRAINING_ONLY = {
    "eval_bleu": False,
    "eval_meteor": False,
    "hide_words": None,
    "terms": "senses",
    "autocast": "off",
    "quick": False,
    "fp16": False,
    "amp": False,
}
MAX_OUTPUT_TOKENS = 200  # as in fairseq-generate


class Search(NamedTuple):
    beam: int = 6
    lenpen: float = 1.0
    unkpen: float = 0.0
    # A source of n tokens gets at most a * n + b. None: the model's default.
    max_len_a: float | None = None
    max_len_b: int | None = None
    quick: bool = False

    def completed(self, model: MultimodalModel) -> "Search":
        """With the limits of length filled in. A first-release model keeps its old limit."""
        a, b = (0, MAX_OUTPUT_TOKENS) if model.equations == 1 else (2, 10)
        return self._replace(
            max_len_a=a if self.max_len_a is None else self.max_len_a,
            max_len_b=b if self.max_len_b is None else self.max_len_b,
        )

    def generator(self, models: Sequence[MultimodalModel], words: Dictionary) -> SequenceGenerator:
        search = self.completed(models[0])
        generator = SequenceGenerator(
            list(models),
            words,
            beam_size=search.beam,
            max_len_a=search.max_len_a,
            max_len_b=search.max_len_b,
            len_penalty=search.lenpen,
            unk_penalty=search.unkpen,
        )
        return speed_up(generator, search.quick)


def check_registered(arch: str, name: object) -> None:
    if arch not in ARCH_MODEL_REGISTRY:
        raise InputError(f"{name} is of {arch}, which is unknown. Name its code with --user-dir.")


def load_ensemble(
    checkpoints: Sequence[Path], data: Path, link_set: str | None
) -> tuple[list[MultimodalModel], MultimodalTranslationTask, list[DictConfig]]:
    """The models, ready to translate, their task, and the config that each was saved with."""
    overrides = {**_TRAINING_ONLY, "data": str(data), "link_set": link_set}
    models, configs, task = [], [], None
    for path in checkpoints:
        check_registered(read_checkpoint(path)["model"][RECORD_KEY]["arch"], path)
        (model,), cfg, task = load_model_ensemble_and_task([str(path)], overrides, task)
        model.float().eval().finish_training()
        models.append(model)
        configs.append(cfg)
    assert task is not None
    return models, task, configs
