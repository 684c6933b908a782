"""Refuses or warns of fairseq's own flags that its commands would ignore or fail on."""

import ast
from typing import Any

import torch
from fairseq import utils
from omegaconf import DictConfig

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.failures import NO_REPLACE_UNK, ONE_WORKER_A_GPU
from fairseq_mmt.common.workarounds import command_config, command_name

_DECODING = "generate interactive"
_ITERATIVE = "It is for models that refine their output. Leave it out."
_BF16 = "It is for TPUs. Pass --autocast bf16."
# The commands, the flag by its place in the config, and what to do instead.
_REFUSED = (
    (_DECODING, "generation.print_step", _ITERATIVE),
    (_DECODING, "generation.retain_iter_history", _ITERATIVE),
    ("interactive", "generation.replace_unk", NO_REPLACE_UNK),
    ("interactive", "generation.score_reference", "Use fairseq-generate, which has references."),
    ("train", "common.bf16", _BF16),
    ("train", "common.tpu", "Train on CPUs or GPUs."),
)
# These do no harm, so they get only a warning.
_IGNORED = (
    (f"{_DECODING} validate", "common.bf16", _BF16),
    ("generate", "generation.sacrebleu", "Pass --scoring sacrebleu."),
    (_DECODING, "generation.eos_token", "Leave it out."),
    (_DECODING, "generation.iter_decode_eos_penalty", _ITERATIVE),
    (_DECODING, "generation.iter_decode_force_max_iter", _ITERATIVE),
    ("interactive", "generation.prefix_size", "Use fairseq-generate, which has references."),
    ("interactive", "generation.lm_path", "Use fairseq-generate."),
    ("interactive train validate", "dataset.shard_id", "Only fairseq-generate has shards."),
)


def check() -> None:
    name, cfg = command_name(), command_config()
    if cfg is None:
        return
    for flag, instead in _flags_in_use(_REFUSED, name, cfg):
        raise InputError(f"fairseq-{name} cannot use {flag} with this task. {instead}")
    for flag, instead in _flags_in_use(_IGNORED, name, cfg):
        warn(f"fairseq-{name} ignores {flag}. {instead}")
    if name != "generate" and cfg.dataset.num_shards > 1:
        warn(f"fairseq-{name} ignores --num-shards. Only fairseq-generate has shards.")
    if name == "train":
        _check_training(cfg)
    elif name in _DECODING.split():
        _check_decoding(cfg)


def check_constraints(arch_with_inputs: str | None) -> None:
    """Refuses --constraints where it cannot work: with pictures, or in fairseq-generate."""
    if arch_with_inputs:
        raise InputError(
            f"--constraints is for text-only models, and {arch_with_inputs} needs more than the "
            "words. Leave it out. To hand terms to a model that sees the picture, train "
            "mmt_pretrained_explicit_terms, export it, and use fairseq-mmt translate --glossary."
        )
    if command_name() == "generate":
        raise InputError(
            "fairseq-generate has no constraints to read. Use fairseq-interactive --constraints, "
            "and put them after each sentence, with a tab before each."
        )


def _flags_in_use(
    table: tuple[tuple[str, str, str], ...], name: str | None, cfg: DictConfig
) -> list[tuple[str, str]]:
    return [
        ("--" + setting.replace("_", "-"), instead)
        for commands, place, instead in table
        for group, setting in [place.split(".")]
        if name in commands.split() and cfg[group].get(setting)
    ]


def _check_training(cfg: DictConfig) -> None:
    if cfg.common.fp16 and (cfg.common.cpu or not torch.cuda.is_available()):
        raise InputError("training with --fp16 needs a GPU. On a CPU, pass --autocast auto.")
    if (
        cfg.distributed_training.distributed_world_size > 1
        and not torch.distributed.is_initialized()
    ):
        raise InputError(ONE_WORKER_A_GPU)
    metric = cfg.checkpoint.best_checkpoint_metric
    if (
        metric in ("bleu", "meteor")
        and not cfg.task.get(f"eval_{metric}")
        and not cfg.dataset.disable_validation
    ):
        raise InputError(f"--best-checkpoint-metric {metric} needs --eval-{metric}. Add it.")


def _check_decoding(cfg: DictConfig) -> None:
    search = cfg.generation
    if search.beam < 1 or search.nbest < 1:
        raise InputError("--beam and --nbest must be at least 1.")
    if search.print_alignment == "soft" and command_name() == "interactive":
        raise InputError("fairseq-interactive prints hard alignments only. Use fairseq-generate.")
    if search.nbest > search.beam:
        warn(f"only {search.beam} translations of each sentence come out. Raise --beam to --nbest.")
    if not 0 <= cfg.dataset.shard_id < cfg.dataset.num_shards:
        raise InputError("--shard-id must be from 0 to --num-shards - 1.")
    if cfg.distributed_training.distributed_world_size > 1:
        warn(
            "with --distributed-world-size, only one worker's part is translated. Use --num-shards."
        )
    try:
        dict(ast.literal_eval(cfg.common_eval.model_overrides))
    except (ValueError, SyntaxError, TypeError):
        raise InputError("""--model-overrides must be like "{'dropout': 0.1}".""") from None


def for_batches(options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of ``get_batch_iterator``, with the flags that a command forgets to pass."""
    if options.get("max_tokens") and options.get("max_positions"):
        limit = utils.resolve_max_positions(options["max_positions"], options["max_tokens"])
        options = options | {"max_positions": limit}
    cfg = command_config()
    if cfg and command_name() == "generate" and (shards := cfg.dataset.num_shards) > 1:
        # Shards take whole batches, so each must get one.
        most = len(options["dataset"]) // shards
        if not most:
            raise InputError("there are more shards than sentences. Lower --num-shards.")
        options = options | {"num_shards": shards, "shard_id": cfg.dataset.shard_id}
        options["max_sentences"] = min(options["max_sentences"] or most, most)
    return options
