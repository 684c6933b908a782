"""The command's start and a table's rows, here and in another checkout. Needs a quiet machine.

The two take turns, so that a machine's drift falls on both.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.ready.data import multi30k
from fairseq_mmt.research.experiments.provenance import commit, hardware

MAIN = "import sys; from fairseq_mmt.cli.main import main; sys.exit(main())"
BATCH = 32


def watched(root: Path, *words: object) -> tuple[list[float], float]:
    """The second at which each line is printed, and the peak of memory in GB."""
    env = {**os.environ, "PYTHONPATH": str(root), "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-c", MAIN, "translate", "en-de", "--cpu", *map(str, words)]
    start = time.perf_counter()
    job = subprocess.Popen(
        command, cwd=root, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    seconds = [time.perf_counter() - start for _ in job.stdout]
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"the command failed in {root}")
    return seconds, usage.ru_maxrss * 1024 / 1e9


def report(name: str, figures: list[list[float]]) -> None:
    own, other = map(statistics.median, zip(*figures, strict=True))
    print(f"{name}: {own:.2f} against {other:.2f}, or {own / other:.2f} times", flush=True)


def measure_start(roots: list[Path], _: int) -> None:
    picture = ["--image", Path("docs/seal.png").resolve()]
    for name, flags, times in (("with a picture", picture, 3), ("with none", [], 1)):
        runs = [
            [watched(root, *flags, "They checked the seal.") for root in roots]
            for _ in range(times + bool(flags))
        ][-times:]
        report(f"seconds to the first translation, {name}", [[r[0][0] for r in e] for e in runs])
        report("peak GB", [[run[1] for run in each] for each in runs])


def measure_rows(roots: list[Path], rows: int) -> None:
    """Each row has a photograph of its own. The first batch bears the loading, and is left out."""
    with tempfile.TemporaryDirectory() as folder:
        table, items = Path(folder, "rows.csv"), multi30k("val")[: BATCH + rows]
        with table.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("sentence", "image"), *(each[:2] for each in items)])
        for name in ("the first time", "again"):
            runs = [watched(root, "--input", table) for root in roots]
            report(f"rows a second, {name}", [[rows / (s[-1] - s[-1 - rows]) for s, _ in runs]])
        report("peak GB", [[gigabytes for _, gigabytes in runs]])


if __name__ == "__main__":
    parts = {"start": measure_start, "rows": measure_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another commit")
    parser.add_argument("--rows", type=int, default=2 * BATCH, help="of Multi30K's val")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    for part in args.only:
        parts[part]([Path.cwd(), args.other.resolve()], args.rows)
