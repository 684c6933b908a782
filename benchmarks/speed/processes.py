"""Runs a command, and watches its time and memory."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

PLUGIN = ("--user-dir", "fairseq_mmt", "--task", "multimodal_translation")
# fairseq-fixed would drop the last batch of a stock task.
STOCK = ("-s", "en", "-t", "de", "--required-batch-size-multiple", 1)


class Watched(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak, without mapped files
    output: str
    processor_seconds: float

    def logged(self, tag: str) -> list[dict[str, Any]]:
        return [json.loads(text) for text in re.findall(rf"\| {tag} \| ({{.*)", self.output)]


def watch(*words: object, folder: Path | None = None) -> Watched:
    print("$", *(str(word).strip().split("\n")[0] for word in words), file=sys.stderr, flush=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        start, peak, before = time.perf_counter(), 0, _children_seconds()
        process = subprocess.Popen([*map(str, words)], stdout=log, stderr=log, cwd=folder)
        while process.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status)), 0)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(output[-3000:])
    return Watched(seconds, peak * 1024 / 1e9, output, _children_seconds() - before)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def mmt(*words: object) -> Watched:
    return watch("fairseq-mmt", *words)


def mmt_of(checkout: Path, *words: object) -> Watched:
    """``fairseq-mmt`` as that checkout has it. Paths must be absolute."""
    main = "import sys; from fairseq_mmt.cli.main import main; sys.exit(main())"
    return watch(sys.executable, "-c", main, *words, folder=checkout)
