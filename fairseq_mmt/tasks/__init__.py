"""Importing this registers the whole plugin: ``--user-dir`` would miss criterions and optim."""

from fairseq_mmt import models
from fairseq_mmt.common.workarounds import tidy_fairseq_command
from fairseq_mmt.criterions import grounded_cross_entropy
from fairseq_mmt.optim import muon, torch_adam
from fairseq_mmt.tasks import multimodal_translation

__all__ = ["grounded_cross_entropy", "models", "multimodal_translation", "muon", "torch_adam"]

tidy_fairseq_command()
