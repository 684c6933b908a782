"""A fine-tuned model's speed and BLEU in fairseq-generate, with --quick and without."""

import argparse
import re
from pathlib import Path

from benchmarks.ready.quality import mmt
from benchmarks.speed.processes import watch
from fairseq_mmt.research.experiments.provenance import commit, hardware


def generate(data: Path, run: Path, log: Path, *flags: object) -> float:
    words = ["fairseq-generate", data, "--user-dir", "fairseq_mmt", "--path", run / "model.pt"]
    words += str.split("--task multimodal_translation --beam 4 --max-len-a 2 --max-len-b 10")
    words += ["--batch-size", 128, "--num-workers", 0, *flags]
    watched = watch(*words)
    log.write_text(watched.output, "utf-8")
    (speed,) = re.findall(r"Translated .*\((\S+) sentences/s", watched.output)
    print(f"{log.stem}: {speed} sentences/s, {watched.gigabytes:.2f} GB at the peak", flush=True)
    return float(speed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data-bin")
    parser.add_argument("run", type=Path, help="the folder of a run")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    exact, quick = args.run / "exact.txt", args.run / "quick.txt"
    slow = generate(args.data, args.run, exact)
    print(f"{generate(args.data, args.run, quick, '--quick') / slow:.2f} times as fast")
    mmt("score", "--data", args.data, exact, quick, "--baseline", exact)
