"""A fine-tuned model's speed and BLEU in fairseq-generate, with --quick and without."""

import argparse
import re
import subprocess
from pathlib import Path

from benchmarks.ready.quality import mmt
from fairseq_mmt.research.experiments.provenance import commit, hardware


def generate(data: Path, run: Path, log: Path, *flags: object) -> None:
    words = ["fairseq-generate", data, "--user-dir", "fairseq_mmt", "--path", run / "model.pt"]
    words += str.split("--task multimodal_translation --beam 4 --max-len-a 2 --max-len-b 10")
    words += ["--batch-size", 128, "--num-workers", 0, *flags]
    with log.open("w") as stream:
        subprocess.run([*map(str, words)], stdout=stream, stderr=stream, check=True)
    print(log.stem, re.findall(r"Translated .*", log.read_text("utf-8"))[0], flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data-bin")
    parser.add_argument("run", type=Path, help="the folder of a run")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    exact, quick = args.run / "exact.txt", args.run / "quick.txt"
    generate(args.data, args.run, exact)
    generate(args.data, args.run, quick, "--quick")
    mmt("score", "--data", args.data, exact, quick, "--baseline", exact)
