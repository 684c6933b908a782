"""Measures speed and memory on Multi30K, and prints the tables of docs/research/speed.md.

Run it from the checkout on a quiet machine, with MMT_DATA set. The first run also makes the
data-bins, the features and a model to decode with, which are not timed.
"""

import argparse
import os
from pathlib import Path

from fairseq_mmt.common.threads import share_the_machine

share_the_machine()  # before torch is imported

from benchmarks.speed import (
    busy,
    decoding,
    finetuning,
    photographs,
    preprocessing,
    scoring,
    siglip,
    statistics,
    training,
)
from benchmarks.speed.setting import Setting
from fairseq_mmt.research.experiments.provenance import commit, hardware

PARTS = {
    "training": training.measure,
    "transformer": lambda setting: training.measure(setting, "mmt_transformer"),
    "systems": training.measure_systems,
    "profile": training.measure_profile,
    "decoding": decoding.measure,
    "transformer-decoding": decoding.measure_transformer,
    "busy": busy.measure,
    "finetuning": finetuning.measure,
    "extraction": photographs.measure_extraction,
    "siglip": siglip.measure,
    "translate": photographs.measure_translate,
    "prepare": preprocessing.measure_prepare,
    "scale": preprocessing.measure_scale,
    "score": scoring.measure,
    "ordinal": statistics.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    parser.add_argument("--other", type=Path, help="a checkout of another commit, for siglip")
    parser.add_argument("--rounds", type=int, default=Setting.rounds, help="of each training")
    args = parser.parse_args()
    if "MMT_DATA" not in os.environ:
        parser.error("set MMT_DATA to the folder that docs/research/multi30k.md describes")
    setting = Setting(Path(os.environ["MMT_DATA"]), args.out, args.other, args.rounds)
    if set(args.only) - {"prepare", "ordinal"}:
        setting.make_text()
    if set(args.only) & {"systems", "translate", "scale"}:
        setting.make_features()
    if "decoding" in args.only:
        setting.make_model()
    args.out.mkdir(parents=True, exist_ok=True)
    print(f"{hardware()}, commit {commit()}")
    for name in args.only:
        print(f"\n## {name}\n\n{PARTS[name](setting).render('markdown')}", flush=True)


main()
