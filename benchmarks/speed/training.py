"""Whole updates through fairseq-train, against the machine's matrix rate and plain baselines."""

import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.speed.processes import PLUGIN, STOCK, Watched, watch
from benchmarks.speed.setting import Setting
from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.splits import StoredSplit
from fairseq_mmt.experiments.systems import SYSTEMS, System, find_system
from fairseq_mmt.kernels.precision import has_bf16, is_intel
from fairseq_mmt.kernels.products import product
from fairseq_mmt.support.tables import Table

GFLOP_A_SENTENCE = 0.778  # of mmt_gru with the full vocabulary, forward and backward
OURS = (*PLUGIN, "--criterion", "grounded_cross_entropy", "--optimizer", "torch_adam")
_LSTM = (
    "--arch lstm --encoder-embed-dim 256 --encoder-hidden-size 320 --encoder-layers 2 "
    "--encoder-bidirectional --decoder-embed-dim 256 --decoder-hidden-size 320 --decoder-layers 2 "
    "--decoder-out-embed-dim 256 --share-decoder-input-output-embed --dropout 0.4"
)
_TRANSFORMER = (
    "--arch transformer --encoder-embed-dim 128 --encoder-ffn-embed-dim 256 --encoder-layers 4 "
    "--decoder-layers 4 --encoder-attention-heads 4 --decoder-attention-heads 4 --dropout 0.3 "
    "--share-all-embeddings --criterion label_smoothed_cross_entropy --label-smoothing 0.1"
)
_INTERVAL = 10
_WARM_UP = 2  # intervals that are not counted
_SHORT = ("--max-update", 60, "--no-save")
PLAIN = ("--user-dir", "benchmarks/plain", "--left-pad-source", *STOCK)
_DATA = {"mmt_gru": "photos", "mmt_transformer": "subwords"}
_BASELINES = {
    "mmt_gru": {
        "plain baseline": (*PLAIN, "--arch", "plain_gru"),
        "stock lstm": (*_LSTM.split(), *STOCK),
    },
    "mmt_transformer": {"stock transformer": (*_TRANSFORMER.split(), *STOCK)},
}


class Timed(NamedTuple):
    title: str
    backbone: str
    speed: float  # in sentences a second
    gigabytes: float


def matrix_rate(multiply: Callable, dtype: torch.dtype) -> float:
    """The best of ten products of 2048-square matrices, in GFLOP/s."""
    left, right = torch.randn(2, 2048, 2048).to(dtype)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        multiply(left, right)
        times.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(times) / 1e9


def train(databin: Path, *flags: object, program: Sequence[str] = ("fairseq-train",)) -> Watched:
    common = "--batch-size 64 --lr 1e-3 --clip-norm 1 --max-epoch 1 --disable-validation --cpu "
    common += f"--num-workers 0 --log-format json --log-interval {_INTERVAL} --no-epoch-checkpoints"
    return watch(*program, databin, *common.split(), *flags)


def sentences_a_second(databin: Path, run: Watched) -> float:
    """By target tokens, since batches are sorted by length and runs draw different ones."""
    logs = run.logged("train_inner")[_WARM_UP:]
    tokens = [float(log["wpb"]) for log in logs]
    seconds = [float(log["wpb"]) / float(log["wps"]) for log in logs]
    opened = DataBin.open(databin)
    references = StoredSplit(opened, "train").references
    pieces = sum(len(opened.codec.pieces(line.split())) for line in references)
    return sum(tokens) / sum(seconds) / (1 + pieces / len(references))


def _timed(setting: Setting, backbone: str, runs: Mapping[str, Sequence[object]]) -> list[Timed]:
    databin, found = setting.out / _DATA[backbone], []
    for title, flags in runs.items():
        run = train(databin, *flags)
        found.append(Timed(title, backbone, sentences_a_second(databin, run), run.gigabytes))
        print(*found[-1], file=sys.stderr)
    return found


def _table(*groups: Sequence[Timed], notes: Sequence[str] = ()) -> Table:
    """Each group starts with its Text-only."""
    rows = [
        [title, backbone, f"{speed:.0f}", f"{group[0].speed / speed:.2f}", f"{gigabytes:.2f}"]
        for group in groups
        for title, backbone, speed, gigabytes in group
    ]
    header = ["system", "backbone", "sentences/s", "time / Text-only", "peak GB"]
    return Table(header, rows, notes)


def _flags(backbone: str, system: System) -> list[object]:
    smoothing = ["--label-smoothing", 0.1] if backbone == "mmt_transformer" else []
    return [*OURS, "--arch", backbone + system.suffix, *system.flags.split(), *smoothing]


def measure(setting: Setting, backbone: str = "mmt_gru") -> Table:
    products = {"fp32": (torch.mm, torch.float32)}
    if not is_intel():
        products["fp32 in oneDNN"] = (product, torch.float32)
    if has_bf16(torch.device("cpu")):
        products["bf16"] = (torch.mm, torch.bfloat16)
    rates = {name: matrix_rate(*each) for name, each in products.items()}
    ours = [*_flags(backbone, find_system("text_only")), *_SHORT]
    runs = {"Text-only": ours}
    if "bf16" in products:
        runs["Text-only, bf16"] = [*ours, "--autocast", "bf16"]
    for title, flags in _BASELINES[backbone].items():
        runs[title] = [*flags, "--optimizer", "adam", *_SHORT]
    group = _timed(setting, backbone, runs)
    if backbone != "mmt_gru":
        return _table(group)
    notes, gru = [], {each.title: each.speed for each in group}
    for name, each in products.items():
        rate = max(rates[name], matrix_rate(*each))
        speed = gru["Text-only, bf16" if name == "bf16" else "Text-only"]
        limit = rate / GFLOP_A_SENTENCE
        notes.append(
            f"Matrix rate in {name}: {rate:.0f} GFLOP/s, a limit of {limit:.0f} sentences/s. "
            f"The GRU reaches {speed / limit:.0%} of it."
        )
    return _table(group, notes=notes)


def measure_systems(setting: Setting) -> Table:
    """The paper's seven GRUs train for a whole epoch, and are kept for decoding."""
    shutil.rmtree(setting.out / "systems", ignore_errors=True)
    systems = [s for s in SYSTEMS if "--control" not in s.flags and s.name != "text_only_hiding"]
    groups = []
    for backbone in _DATA:
        runs = {}
        for number, system in enumerate(systems):
            kept = ("--save-dir", setting.out / "systems" / system.name)
            length = kept if backbone == "mmt_gru" and number < 7 else _SHORT
            runs[system.title] = [*_flags(backbone, system), *length]
        groups.append(_timed(setting, backbone, runs))
    return _table(*groups)


def measure_profile(setting: Setting) -> Table:
    program, found = (sys.executable, "-m", "benchmarks.speed.profiled"), {}
    for arch, data in _DATA.items():
        flags = ("--arch", arch, "--max-update", 31, "--no-save")
        (found[arch],) = train(setting.out / data, *OURS, *flags, program=program).logged("profile")
    kinds = sorted(found["mmt_gru"], key=found["mmt_gru"].get, reverse=True)
    rows = [[kind, *(f"{own[kind]:.0%}" for own in found.values())] for kind in kinds]
    return Table(["share of an update", *found], rows)
