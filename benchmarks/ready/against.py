"""A caption's time in this checkout, against its time in another. Needs a quiet machine.

With no picture, since the checks then have their largest share of the time.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.ready.data import multi30k
from fairseq_mmt.experiments.provenance import commit, hardware

# It counts the calls of CTranslate2, by which a sentence that was tried again is known.
WORKER = """
import json, sys, time, ctranslate2
from fairseq_mmt import Translator

calls, search = [], ctranslate2.Translator.translate_batch
ctranslate2.Translator.translate_batch = lambda *a, **k: calls.append(1) or search(*a, **k)
translator = Translator.load("en-de", cpu=True)
translator.translate("A dog runs through the snow.")
for line in sys.stdin:
    calls.clear()
    start = time.perf_counter()
    notes = translator.translate(line.strip()).notes
    print(json.dumps([time.perf_counter() - start, len(calls) == 1 and not notes]), flush=True)
"""


def timed(worker: subprocess.Popen, sentence: str) -> tuple[float, bool]:
    print(sentence, file=worker.stdin, flush=True)
    return tuple(json.loads(worker.stdout.readline()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another commit")
    parser.add_argument("--sentences", type=int, default=60, help="of Multi30K's val")
    args = parser.parse_args()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = []
        for root in (Path.cwd(), args.other.resolve()):
            env = {**os.environ, "PYTHONPATH": str(root)}
            started = subprocess.Popen([sys.executable, "-c", WORKER], cwd=root, env=env, **pipes)
            workers.append(stack.enter_context(started))
            timed(started, "A cat sleeps.")
        sentences = [item.sentence for item in multi30k("val")[: args.sentences]]
        times = [[timed(worker, each) for worker in workers] for each in sentences]
    print(f"{hardware()}, commit {commit()}")
    for name, rows in (("pass at once", [row for row in times if row[0][1]]), ("in all", times)):
        own, other = (sum(row[at][0] for row in rows) / len(rows) for at in (0, 1))
        print(f"{len(rows)} {name}: {own:.2f} s against {other:.2f} s, or {own / other:.2f} times")


if __name__ == "__main__":
    main()
