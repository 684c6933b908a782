"""Whole updates through fairseq-train, against the machine's matrix rate and plain baselines."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.speed.processes import PLUGIN, STOCK, Watched, watch
from benchmarks.speed.setting import Setting
from fairseq_mmt.common.precision import has_bf16
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.research.experiments.systems import SYSTEMS, System, find_system

GFLOP_A_SENTENCE = 0.778  # of mmt_gru with the full vocabulary, forward and backward
OURS = (*PLUGIN, "--criterion", "grounded_cross_entropy", "--optimizer", "torch_adam")
_LSTM = (
    "--arch lstm --encoder-embed-dim 256 --encoder-hidden-size 320 --encoder-layers 2 "
    "--encoder-bidirectional --decoder-embed-dim 256 --decoder-hidden-size 320 --decoder-layers 2 "
    "--decoder-out-embed-dim 256 --share-decoder-input-output-embed --dropout 0.4"
)
STOCK_TRANSFORMER = (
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
    "mmt_transformer": {"stock transformer": (*STOCK_TRANSFORMER.split(), *STOCK)},
}


class Timed(NamedTuple):
    title: str
    backbone: str
    speed: float  # in sentences a second
    gigabytes: float


def train(databin: Path, *flags: object, program: Sequence[str] = ("fairseq-train",)) -> Watched:
    common = "--batch-size 64 --lr 1e-3 --clip-norm 1 --max-epoch 1 --disable-validation --cpu "
    common += f"--num-workers 0 --log-format json --log-interval {_INTERVAL} --no-epoch-checkpoints"
    return watch(*program, databin, *common.split(), *flags)


def sentences_a_second(databin: Path, run: Watched) -> float:
    """By target tokens, since batches are sorted by length and runs draw different ones."""
    logs = run.logged("train_inner")[_WARM_UP:]
    tokens = [float(log["wpb"]) for log in logs]
    seconds = [float(log["wpb"]) / float(log["wps"]) for log in logs]
    return sum(tokens) / sum(seconds) / _tokens_a_sentence(databin)


def _tokens_a_sentence(databin: Path) -> float:
    opened = DataBin.open(databin)
    references = StoredSplit(opened, "train").references
    pieces = sum(len(opened.codec.pieces(line.split())) for line in references)
    return 1 + pieces / len(references)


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


def _share_of_matrix_rate(databin: Path, precision: str, flags: Sequence[object]) -> str:
    program = (sys.executable, "-m", "benchmarks.speed.interleaved")
    (found,) = train(databin, *flags, program=program).logged("interleaved")
    rate = found["tokens"] / found["seconds"] / _tokens_a_sentence(databin) * GFLOP_A_SENTENCE
    mean, best = found["mean"], found["best"]
    return (
        f"In {precision}, the GRU works at {rate:.0f} GFLOP/s. That is {rate / mean:.0%} of the "
        f"products between updates ({mean:.0f}), and {rate / best:.0%} of the best ({best:.0f})."
    )


def measure(setting: Setting, backbone: str = "mmt_gru") -> Table:
    ours = {"fp32": [*_flags(backbone, find_system("text_only")), *_SHORT]}
    if has_bf16(torch.device("cpu")):
        ours["bf16"] = [*ours["fp32"], "--autocast", "bf16"]
    runs = {f"Text-only, {precision}": flags for precision, flags in ours.items()}
    for title, flags in _BASELINES[backbone].items():
        runs[title] = [*flags, "--optimizer", "adam", *_SHORT]
    # A shared machine's speed drifts, so they take turns, and each keeps its best.
    rounds = [_timed(setting, backbone, runs) for _ in range(setting.rounds)]
    group = [max(tries, key=lambda timed: timed.speed) for tries in zip(*rounds, strict=True)]
    databin = setting.out / _DATA[backbone]
    notes = [_share_of_matrix_rate(databin, *each) for each in ours.items() if "gru" in backbone]
    return _table(group, notes=notes)


def measure_systems(setting: Setting) -> Table:
    """The paper's seven GRUs train for a whole epoch, and are kept for decoding."""
    shutil.rmtree(setting.out / "systems", ignore_errors=True)
    others = ("text_only_hiding", "explicit_terms", "word_choice")
    systems = [s for s in SYSTEMS if "--control" not in s.flags and s.name not in others]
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
    rows = [[kind, *(f"{own.get(kind, 0):.0%}" for own in found.values())] for kind in kinds]
    return Table(["share of an update", *found], rows)
