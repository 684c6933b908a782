"""Training on a machine that has other work, with the threads set as fairseq-mmt sets them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.setting import Setting
from benchmarks.speed.training import OURS, sentences_a_second, train
from fairseq_mmt.common.printed_table import Table

# OpenMP's own number of spins, in place of ours.
_BARE = ("env", "GOMP_SPINCOUNT=300000", "fairseq-train")


def measure(setting: Setting) -> Table:
    data = setting.out / "photos"

    def speed(program: tuple[str, ...] = ("fairseq-train",)) -> float:
        flags = (*OURS, "--arch", "mmt_gru", "--max-update", 40, "--no-save")
        return sentences_a_second(data, train(data, *flags, program=program))

    found = {"quiet": speed(), "quiet, OpenMP's default": speed(_BARE)}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            found["beside one busy process"] = speed()
            found["beside one busy process, OpenMP's default"] = speed(_BARE)
        finally:
            other.kill()
    with ThreadPoolExecutor(2) as pool:
        both = [pool.submit(speed) for _ in range(2)]
        found["the slower of two trainings at once"] = min(each.result() for each in both)
    rows = [[name, f"{each:.0f}", f"{each / found['quiet']:.0%}"] for name, each in found.items()]
    return Table(["mmt_gru", "sentences/s", "of the quiet rate"], rows)
