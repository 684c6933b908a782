"""Fine-tuning through fairseq-train, against a plain loop with the same adapters and batches."""

import sys

from benchmarks.speed.processes import mmt, watch
from benchmarks.speed.setting import Setting
from benchmarks.speed.training import OURS, train
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.research.experiments.recipes import BASE_MODEL

WARM_UP, UPDATES, BATCH = 3, 12, 16


def measure(setting: Setting) -> Table:
    data = setting.out / "pretrained"
    if not data.exists():
        flags = ("--multi30k", setting.data / "multi30k", "-s", "en", "-t", "de")
        mmt("prepare", *flags, "--pretrained", BASE_MODEL, "--destdir", data)
    ours = (*OURS, "--arch", "mmt_pretrained", "--batch-size", BATCH, "--lr", 6e-4, "--no-save")
    ours += ("--max-update", WARM_UP + UPDATES, "--log-interval", WARM_UP)
    run = watch(sys.executable, "-m", "benchmarks.plain.finetuning", data, WARM_UP, UPDATES, BATCH)
    found = {"transformers and peft": (*run.logged("loop")[0].values(), run.gigabytes)}
    for title, int8 in (("mmt_pretrained", "off"), ("mmt_pretrained, --frozen-int8", "on")):
        run = train(data, *ours, "--frozen-int8", int8)
        logs = run.logged("train_inner")[1:]
        tokens = WARM_UP * sum(float(log["wpb"]) for log in logs)
        seconds = WARM_UP * sum(float(log["wpb"]) / float(log["wps"]) for log in logs)
        found[title] = tokens, seconds, run.gigabytes
    plain = next(iter(found.values()))[1]
    rows = [
        [
            title,
            f"{tokens:,.0f}",
            f"{UPDATES * BATCH / seconds:.1f}",
            f"{plain / seconds:.2f}",
            f"{peak:.2f}",
        ]
        for title, (tokens, seconds, peak) in found.items()
    ]
    return Table(
        [BASE_MODEL, "target tokens", "sentences/s", "times the plain loop", "peak GB"], rows
    )
