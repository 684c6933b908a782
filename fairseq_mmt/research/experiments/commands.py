"""Runs a command of this environment as a user would, after printing it."""

import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import fairseq_mmt
from fairseq_mmt.common.errors import InputError


def user_dir() -> str:
    """The plugin's folder for ``--user-dir``, as a relative path if that leads there."""
    package = Path(fairseq_mmt.__file__).parent
    return package.name if Path(package.name).resolve() == package.resolve() else str(package)


def run_command(words: Sequence[object], log: Path | None = None, shown: str | None = None) -> None:
    """Appends all output to ``log``, and prints the lines that hold ``shown``.

    With no log, the command prints its own errors, and its failure ends this program silently.
    """
    name, *arguments = map(str, words)
    print(f"$ {shlex.join([name, *arguments])}", flush=True)
    installed = Path(sysconfig.get_path("scripts"), name)
    command = [str(installed) if installed.exists() else name, *arguments]
    if log is None:
        if status := subprocess.call(command, close_fds=False):
            sys.exit(status)
        return
    log.parent.mkdir(parents=True, exist_ok=True)
    last = ""
    with (
        log.open("a", encoding="utf-8", buffering=1) as stream,
        subprocess.Popen(
            command,
            close_fds=False,  # so that it holds the lock on its run's folder
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
        ) as process,
    ):
        for line in process.stdout or ():
            stream.write(line)
            last = line.strip() or last
            if shown is not None and shown in line and not line.startswith("error: "):
                print(line.rpartition(shown)[2] if shown else line, end="", file=sys.stderr)
    if process.returncode:
        reason = last.removeprefix("error: ")[:1000] if process.returncode > 0 else "It was killed."
        raise InputError(f"{name} failed: {reason} (The whole output is in {log}.)")
