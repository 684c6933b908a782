"""fairseq-train with one large product after each update, so that both meet the same machine.

It must not import the plugin, or ``--user-dir`` would load nothing.
"""

import json
import sys
import time

import torch
from fairseq.trainer import Trainer
from fairseq_cli.train import cli_main

WARM_UP, SIDE = 20, 2048


def main(dtype: torch.dtype) -> None:
    left, right = torch.randn(2, SIDE, SIDE).to(dtype)
    train_step, laps = Trainer.train_step, []

    def step(trainer: Trainer, samples: list[dict]) -> object:
        log = train_step(trainer, samples)
        from fairseq_mmt.kernels.products import product

        start = time.perf_counter()
        product(left, right)
        laps.append((start, time.perf_counter(), samples[0]["ntokens"]))
        return log

    Trainer.train_step = step
    cli_main()
    products = [end - start for start, end, _ in laps[WARM_UP:]]
    found = {
        "tokens": sum(tokens for *_, tokens in laps[WARM_UP:]),
        "seconds": laps[-1][1] - laps[WARM_UP - 1][1] - sum(products),
        "mean": 2e-9 * SIDE**3 * len(products) / sum(products),
        "best": 2e-9 * SIDE**3 / min(products),
    }
    print("| interleaved |", json.dumps(found))


if __name__ == "__main__":
    main(torch.bfloat16 if "bf16" in sys.argv else torch.float32)
