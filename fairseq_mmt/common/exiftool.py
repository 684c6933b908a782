"""Reads and writes pictures' metadata through ExifTool."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError, SetupError

_FILES_A_CALL = 200
_SECONDS_A_CALL = 600
_NO_SUCH_FILE = {"Error": "no such file"}


def _run(arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Runs ExifTool with no shell and no file of arguments, so no caption becomes an option."""
    if not (program := shutil.which("exiftool")):
        raise SetupError(
            "captions inside pictures need ExifTool. Install it: apt install "
            "libimage-exiftool-perl, or brew install exiftool."
        )
    try:
        return subprocess.run(
            [program, "-config", "", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_SECONDS_A_CALL,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"ExifTool took over 10 minutes, near {arguments[-1]:.200}.") from None


def read_tags(paths: Sequence[Path], *options: str) -> Iterator[Mapping[str, object]]:
    """Yields each file's tags by name. A file that cannot be read has the tag ``Error``."""
    for start in range(0, len(paths), _FILES_A_CALL):
        batch = paths[start : start + _FILES_A_CALL]
        # ExifTool alters a name that is not UTF-8, so results are matched by order, not by name.
        commands = [word for path in batch for word in (str(path.absolute()), "-execute")]
        shared = ("-json", "-Error", "-echo3", "\f", *options)
        *printed, _ = _run([*commands[:-1], "-common_args", *shared]).stdout.split("\f\n")
        if len(printed) != len(batch):
            raise InputError(f"ExifTool stopped at {batch[len(printed)]}. Move that file away.")
        for text in printed:
            yield json.loads(text, parse_int=str, parse_float=str)[0] if text else _NO_SUCH_FILE


def write_tags(tags_by_file: Mapping[Path, Mapping[str, str]]) -> None:
    """Sets the tags in each file itself. An XMP file that does not exist is made."""
    commands: list[str] = []
    for path, tags in tags_by_file.items():
        # As UTF-8 whatever the locale, since that is what ExifTool expects.
        commands += [os.fsdecode(f"-{tag}={value}".encode()) for tag, value in tags.items()]
        commands += [str(path.absolute()), "-execute"]
    if commands:
        done = _run([*commands[:-1], "-common_args", "-overwrite_original", "-ignoreMinorErrors"])
        errors = [line for line in done.stderr.splitlines() if line.startswith("Error")]
        if done.returncode or errors:
            raise InputError([*errors, done.stderr.strip()][0].removeprefix("Error: "))
