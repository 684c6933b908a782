"""Reads the standard input, which may never end."""

import sys
from collections.abc import Iterator

from fairseq_mmt.captions.formats.records import MAX_BLANK_LINES, too_many_blanks
from fairseq_mmt.common.errors import InputError

STANDARD_INPUT = "the input"
MAX_LINE_BYTES = 2**26


def input_lines() -> Iterator[bytes]:
    number = blanks = 0
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        number, blanks = number + 1, blanks + 1 if line.isspace() else 0
        if len(line) > MAX_LINE_BYTES:
            raise InputError(
                f"{STANDARD_INPUT}, line {number}: a line has at most 64 MiB, and this one goes "
                "on. Give one caption a line."
            )
        if blanks > MAX_BLANK_LINES:
            raise too_many_blanks(STANDARD_INPUT, number)
        yield line
