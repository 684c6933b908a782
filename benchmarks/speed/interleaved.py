"""fairseq-train with a large product after each update, by MKL and by oneDNN, for comparison.

It must not import the plugin, or ``--user-dir`` would load nothing.
"""

import json
import sys
import time

import torch
from fairseq.trainer import Trainer
from fairseq_cli.train import cli_main

WARM_UP, SIDE = 20, 2048


def _by_onednn(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")


def main(dtype: torch.dtype) -> None:
    left, right = torch.randn(2, SIDE, SIDE).to(dtype)
    train_step, laps = Trainer.train_step, []

    def step(trainer: Trainer, samples: list[dict]) -> object:
        log = train_step(trainer, samples)
        times = [time.perf_counter()]
        for product in (torch.mm, _by_onednn):
            product(left, right)
            times.append(time.perf_counter())
        start, middle, end = times
        laps.append((start, end, min(middle - start, end - middle), samples[0]["ntokens"]))
        return log

    Trainer.train_step = step
    cli_main()
    products = [quicker for _, _, quicker, _ in laps[WARM_UP:]]
    paused = sum(end - start for start, end, *_ in laps[WARM_UP:])
    found = {
        "tokens": sum(tokens for *_, tokens in laps[WARM_UP:]),
        "seconds": laps[-1][1] - laps[WARM_UP - 1][1] - paused,
        "mean": 2e-9 * SIDE**3 * len(products) / sum(products),
        "best": 2e-9 * SIDE**3 / min(products),
    }
    print("| interleaved |", json.dumps(found))


if __name__ == "__main__":
    main(torch.bfloat16 if "bf16" in sys.argv else torch.float32)
