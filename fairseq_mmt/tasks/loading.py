"""Loads a checkpoint with its task, and builds a beam search, outside fairseq's commands."""

from pathlib import Path
from typing import NamedTuple

from fairseq.checkpoint_utils import load_model_ensemble_and_task
from fairseq.data import Dictionary
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.sequence_generator import SequenceGenerator
from omegaconf import DictConfig

from fairseq_mmt.kernels.beam_search import BlockBeamSearch
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.support.checkpoints import RECORD_KEY, read_checkpoint
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.tasks.multimodal_translation import MultimodalTranslationTask

# What only the training command asked for.
_TRAINING_ONLY = {
    "eval_bleu": False,
    "eval_meteor": False,
    "hide_words": None,
    "autocast": "off",
    "fp16": False,
    "amp": False,
}
MAX_OUTPUT_TOKENS = 200  # as in fairseq-generate


class Search(NamedTuple):
    beam: int = 6
    lenpen: float = 1.0
    unkpen: float = 0.0

    def generator(self, model: MultimodalModel, words: Dictionary) -> SequenceGenerator:
        return SequenceGenerator(
            [model],
            words,
            beam_size=self.beam,
            max_len_b=MAX_OUTPUT_TOKENS,
            len_penalty=self.lenpen,
            unk_penalty=self.unkpen,
            search_strategy=BlockBeamSearch(words),
        )


def check_registered(arch: str, name: object) -> None:
    if arch not in ARCH_MODEL_REGISTRY:
        raise InputError(f"{name} is of {arch}, which is unknown. Name its code with --user-dir.")


def load_trained(
    checkpoint: Path, data: Path, link_set: str | None
) -> tuple[MultimodalModel, MultimodalTranslationTask, DictConfig]:
    """The model, ready to translate, its task and its saved config."""
    check_registered(read_checkpoint(checkpoint)["model"][RECORD_KEY]["arch"], checkpoint)
    overrides = {**_TRAINING_ONLY, "data": str(data), "link_set": link_set}
    (model,), cfg, task = load_model_ensemble_and_task([str(checkpoint)], overrides)
    return model.float().eval(), task, cfg
