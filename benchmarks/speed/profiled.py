"""fairseq-train under torch's profiler. Prints the share of an update that each kind of work takes.

It must not import the plugin, or ``--user-dir`` would load nothing.
"""

import json
import re
import time
from collections import Counter

from fairseq_cli.train import cli_main
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.profiler import profile, schedule

WARM_UP, UPDATES = 10, 20
_KINDS = {
    "matrix products": r"mm$|::mv$|addmv|_linear_pointwise",
    "compiled time loops, with their products": r"^_Loop",
    "Adam, the gradient's norm": r"_fused_adam|::dot$",
    "softmax and maxima": r"softmax|amax|^_FusedLoss$",
    "copies and fills": r"copy_|::cat$|fill_|zero_|index|embedding",
    "other arithmetic": r"^aten::",
}


def main() -> None:
    times = []
    with profile(schedule=schedule(wait=WARM_UP - 1, warmup=1, active=UPDATES)) as profiler:

        def step(*_: object) -> None:
            times.append(time.perf_counter())
            profiler.step()

        register_optimizer_step_post_hook(step)
        cli_main()
    seconds = times[WARM_UP + UPDATES - 1] - times[WARM_UP - 1]
    shares: Counter[str] = Counter()
    for event in profiler.key_averages():
        if kind := next((k for k, names in _KINDS.items() if re.search(names, event.key)), None):
            shares[kind] += event.self_cpu_time_total / 1e6 / seconds
    shares["Python, autograd and loading"] = 1 - shares.total()
    print("| profile |", json.dumps(shares))


if __name__ == "__main__":
    main()
