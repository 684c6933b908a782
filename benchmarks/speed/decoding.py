"""Beam search over test 2016, against the plain baseline with the same weights."""

import re
import shutil
from pathlib import Path
from statistics import harmonic_mean

import torch

from benchmarks.speed.processes import PLUGIN, watch
from benchmarks.speed.setting import Setting
from benchmarks.speed.training import PLAIN, train
from fairseq_mmt.common.printed_table import Table

_PLAIN_NAMES = (
    (r"embed_tokens", "embed"),
    (r"layers\.|recurrence\.|word_attention\.", ""),
    (r"\.input\.(\w+)", r".\1_ih"),
    (r"\.state\.(\w+)", r".\1_hh"),
    (r"output_bias", "output.bias"),
)


def _as_plain(setting: Setting, ours: Path) -> Path:
    """A checkpoint of the plain model, with our weights in it."""
    folder = setting.out / "plain"
    shutil.rmtree(folder, ignore_errors=True)
    flags = ("--arch", "plain_gru", "--optimizer", "adam", "--max-update", 1)
    train(setting.out / "photos", *PLAIN, *flags, "--save-dir", folder)
    state = torch.load(folder / "checkpoint_last.pt", weights_only=True)
    for name, value in torch.load(ours, weights_only=True)["model"].items():
        for pattern, replacement in _PLAIN_NAMES:
            name = re.sub(pattern, replacement, name)
        if name != "_extra_state":
            state["model"][name].copy_(value)
    torch.save(state, folder / "model.pt")
    return folder / "model.pt"


def measure(setting: Setting) -> Table:
    ours = setting.out / "one-epoch/model.pt"
    runs = {
        "mmt_gru": ("full", ours, PLUGIN),
        "plain baseline": ("full", _as_plain(setting, ours), PLAIN),
        "mmt_gru, --quick": ("full", ours, (*PLUGIN, "--quick")),
    }
    for path in sorted(setting.out.glob("systems/*/checkpoint_last.pt")):
        runs[path.parent.name] = ("photos", path, (*PLUGIN, "--max-len-b", 30))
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
