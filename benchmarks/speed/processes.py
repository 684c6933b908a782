"""Runs a command, and watches its time and memory."""

import json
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

    def logged(self, tag: str) -> list[dict[str, Any]]:
        return [json.loads(text) for text in re.findall(rf"\| {tag} \| ({{.*)", self.output)]


def watch(*words: object) -> Watched:
    print("$", *words, file=sys.stderr, flush=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([*map(str, words)], stdout=log, stderr=log)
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
    return Watched(seconds, peak * 1024 / 1e9, output)


def mmt(*words: object) -> Watched:
    return watch("fairseq-mmt", *words)
