"""Reads a system's output: a plain file, or the log of ``fairseq-generate``."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError, check_line_counts, first_few, warn
from fairseq_mmt.common.files import read_text, split_lines, without_trailing_blanks
from fairseq_mmt.research.metrics.test_set import TestSet, check_lengths

_LOG_LINE = re.compile(r"([HDT])-(\d{1,9})\t(.*)")
_SUBWORD_MARKS = {"@@": "subword_nmt", "▁": "sentencepiece"}
# Of a log's own target words, the share that the references must hold.
_LEAST_SHARED = 0.6


class Output(NamedTuple):
    lines: list[str]
    # A log's own copy of the references, by sentence, with unknown words masked.
    targets: dict[int, str]


def read_output(path: Path, count: int, counted_in: object, also: Sequence[int] = ()) -> Output:
    """``count`` translations in the source's order. A plain file may ``also`` have so many."""
    lines = split_lines(read_text(path))
    if any(line.startswith(("H-", "D-")) and _LOG_LINE.match(line) for line in lines):
        return _from_log(lines, path, count, counted_in)
    filled = len(without_trailing_blanks(lines))
    count = min((size for size in (count, *also) if filled <= size <= len(lines)), default=count)
    if filled < count <= len(lines):
        warn(f"the last {count - filled:,} translations in {path} are empty")
    else:
        check_line_counts(path, filled, counted_in, count)
    return Output([" ".join(line.split()) for line in lines[:count]], {})


def read_checked(path: Path, test_set: TestSet, also: Sequence[int] = ()) -> list[str]:
    """As ``read_output``, with checks for overlong lines, subwords and another test set."""
    output = read_output(path, len(test_set), test_set.name, also)
    check_lengths(output.lines, path)
    check_no_subwords(output.lines, test_set.references[0], path)
    _check_same_test_set(output, test_set.references[0], path)
    return output.lines


def _from_log(lines: Sequence[str], path: Path, count: int, counted_in: object) -> Output:
    texts: dict[str, dict[int, str]] = {kind: {} for kind in "HDT"}
    previous = None
    for number, line in enumerate(lines, 1):
        if not (match := _LOG_LINE.match(line)):
            continue
        kind, sentence, text = match[1], int(match[2]), match[3]
        if sentence != previous and sentence in texts["H"] and sentence in texts[kind]:
            raise InputError(
                f"{path}, line {number}: sentence {sentence} is translated a second time. "
                "Write each run of fairseq-generate to a file of its own."
            )
        previous = sentence
        # Of an n-best list, the first is the best. A score stands before each translation.
        words = (text if kind == "T" else text.partition("\t")[2]).split()
        texts[kind].setdefault(sentence, " ".join(words))
    outputs = texts["D"] or texts["H"]
    if max(outputs) >= count:
        raise InputError(
            f"{path} translates sentence {max(outputs):,} (from 0), but {counted_in} has "
            f"{count:,} lines. Check that both are of the same test set."
        )
    if missing := [sentence for sentence in range(count) if sentence not in outputs]:
        raise InputError(
            f"{path} lacks {len(missing):,} of the {count:,} sentences of {counted_in} (from 0: "
            f"{first_few(missing)}). Let fairseq-generate finish. With a stock task, pass it "
            "--required-batch-size-multiple 1, or it drops its last batch."
        )
    return Output([outputs[sentence] for sentence in range(count)], texts["T"])


def check_no_subwords(lines: Sequence[str], references: Sequence[str], path: Path) -> None:
    for mark, kind in _SUBWORD_MARKS.items():
        marked = [number for number, line in enumerate(lines, 1) if _has_mark(line, mark)]
        if marked and not any(_has_mark(line, mark) for line in references):
            raise InputError(
                f"{path}, sentence {marked[0]}: the output still has subword marks ({mark}). "
                f"Pass --post-process {kind} to fairseq-generate."
            )


def _has_mark(line: str, mark: str) -> bool:
    # Multi30K's training text has "@@" as a word of its own.
    return mark in line and any(mark in word and word != "@@" for word in line.split())


def _check_same_test_set(output: Output, references: Sequence[str], path: Path) -> None:
    """Test 2016 and test 2017 have the same length, so counting lines cannot tell them apart."""
    shared = total = 0
    for sentence, target in output.targets.items():
        words = [word for word in target.lower().split() if word.isalpha()]
        total += len(words)
        shared += sum(word in references[sentence].lower() for word in words)
    if shared < total * _LEAST_SHARED:
        warn(f"the T- lines of {path} are not these references. Check that the test set is right.")
