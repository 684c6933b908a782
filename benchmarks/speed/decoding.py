"""Beam search over test 2016, against a baseline with the same weights."""

import re
import tempfile
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

import torch
from fairseq.modules import SinusoidalPositionalEmbedding

from benchmarks.speed.processes import PLUGIN, STOCK, watch
from benchmarks.speed.setting import Setting
from benchmarks.speed.training import OURS, PLAIN, STOCK_TRANSFORMER, train
from fairseq_mmt.common.printed_table import Table

_PLAIN_NAMES = (
    (r"embed_tokens", "embed"),
    (r"layers\.|recurrence\.|word_attention\.", ""),
    (r"\.input\.(\w+)", r".\1_ih"),
    (r"\.state\.(\w+)", r".\1_hh"),
    (r"output_bias", "output.bias"),
)
_STOCK_NAMES = (
    (r"layers\.layers", "layers"),
    (r"coder\.(layers\.)?norm", "coder.layer_norm"),
)


def _with_our_weights(
    data: Path, flags: Sequence[object], ours: Path, names: Sequence[tuple[str, str]]
) -> dict[str, Any]:
    """A checkpoint of the baseline that ``flags`` train. ``names`` turns our names into its."""
    with tempfile.TemporaryDirectory() as folder:
        train(data, *flags, "--optimizer", "adam", "--max-update", 1, "--save-dir", folder)
        with torch.serialization.safe_globals([Namespace]):
            state = torch.load(Path(folder, "checkpoint_last.pt"), weights_only=True)
    for name, value in torch.load(ours, weights_only=True)["model"].items():
        for pattern, replacement in names:
            name = re.sub(pattern, replacement, name)
        if name != "_extra_state":
            state["model"][name].copy_(value)
    for part, config in state["cfg"].items():  # or fairseq-generate could not load it
        state["cfg"][part] = vars(config) if isinstance(config, Namespace) else config
    return state


def measure_transformer(setting: Setting) -> Table:
    data, folder = setting.out / "subwords", setting.out / "transformer"
    if not (ours := folder / "checkpoint_last.pt").exists():
        flags = ("--arch", "mmt_transformer", "--dropout", 0.1, "--lr", 2e-3, "--max-epoch", 6)
        train(data, *OURS, *flags, "--normalize-before", "--save-dir", folder)
    flags = [*STOCK_TRANSFORMER.split(), *STOCK]
    for side in ("encoder", "decoder"):
        flags += [f"--{side}-learned-pos", f"--{side}-normalize-before"]
    state = _with_our_weights(data, flags, ours, _STOCK_NAMES)
    for side in ("encoder", "decoder"):  # fairseq counts positions from 2, and we from 0
        table = state["model"][f"{side}.embed_positions.weight"][2:]
        table.copy_(SinusoidalPositionalEmbedding.get_embedding(*table.shape))
    torch.save(state, stock := folder / "stock.pt")
    limit = ("--max-len-b", 50, "--remove-bpe")
    runs = {
        "mmt_transformer": ("subwords", ours, (*PLUGIN, *limit)),
        "stock transformer": ("subwords", stock, (*STOCK, *limit)),
        "mmt_transformer, --quick": ("subwords", ours, (*PLUGIN, *limit, "--quick")),
    }
    return _compared(setting, runs)


def measure(setting: Setting) -> Table:
    ours = setting.out / "one-epoch/model.pt"
    flags, plain = (*PLAIN, "--arch", "plain_gru"), setting.out / "plain.pt"
    torch.save(_with_our_weights(setting.out / "photos", flags, ours, _PLAIN_NAMES), plain)
    runs = {
        "mmt_gru": ("full", ours, PLUGIN),
        "plain baseline": ("full", plain, PLAIN),
        "mmt_gru, --quick": ("full", ours, (*PLUGIN, "--quick")),
    }
    for path in sorted(setting.out.glob("systems/*/checkpoint_last.pt")):
        runs[path.parent.name] = ("photos", path, (*PLUGIN, "--max-len-b", 30))
    return _compared(setting, runs)


def _compared(setting: Setting, runs: Mapping[str, tuple[str, Path, Sequence[object]]]) -> Table:
    speeds: dict[str, list[float]] = {name: [] for name in runs}
    rows, outputs = {}, []
    # The first three take turns, so that a machine's drift falls on all of them.
    for name in [*runs, *[*runs][:3]]:
        data, path, flags = runs[name]
        search = ("--beam", 6, "--batch-size", 64, "--num-workers", 0, "--cpu")
        run = watch("fairseq-generate", setting.out / data, *flags, "--path", path, *search)
        ((count, speed),) = re.findall(
            r"Translated (\S+) sentences .*\((\S+) sentences/s", run.output
        )
        (bleu,) = re.findall(r"BLEU4 = ([\d.]+)", run.output)
        speeds[name].append(float(speed))
        rows[name] = [
            name,
            count,
            f"{harmonic_mean(speeds[name]):.1f}",
            bleu,
            f"{run.gigabytes:.2f}",
        ]
        outputs.append(set(re.findall(r"(?m)^(D-\d+)\t\S+\t(.*)", run.output)))
    note = (
        f"The first two have the same weights, and agree on {len(outputs[0] & outputs[1]):,} lines."
    )
    return Table(["model", "sentences", "sentences/s", "BLEU", "peak GB"], [*rows.values()], [note])
