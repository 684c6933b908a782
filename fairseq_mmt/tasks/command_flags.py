"""fairseq's own flags that its commands would ignore or stumble over: each works, or is refused."""

from typing import Any

from fairseq import utils

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.workarounds import command_config, command_name

_DECODING = ("generate", "interactive")
# The commands, the flag by its place in the config, and what to do without it.
_REFUSED: tuple[tuple[tuple[str, ...], str, str], ...] = ()


def check() -> None:
    name, cfg = command_name(), command_config()
    if cfg is None:
        return
    for commands, place, alternative in _REFUSED:
        group, _, setting = place.partition(".")
        if name in commands and cfg[group].get(setting):
            flag = "--" + setting.replace("_", "-")
            raise InputError(f"fairseq-{name} cannot use {flag} with this task. {alternative}")
    if name == "generate" and not 0 <= cfg.dataset.shard_id < cfg.dataset.num_shards:
        raise InputError("--shard-id must be from 0 to --num-shards - 1.")


def for_batches(options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of ``get_batch_iterator``, with the flags that a command forgets to pass."""
    if options.get("max_tokens") and options.get("max_positions"):
        limit = utils.resolve_max_positions(options["max_positions"], options["max_tokens"])
        options = options | {"max_positions": limit}
    cfg = command_config()
    if cfg and command_name() == "generate" and cfg.dataset.num_shards > 1:
        options = options | {"num_shards": cfg.dataset.num_shards, "shard_id": cfg.dataset.shard_id}
    return options
