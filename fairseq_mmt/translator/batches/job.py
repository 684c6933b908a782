"""Translates every row of a file. A bad row gets its error, and costs no other row."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from filelock import FileLock, Timeout
from tqdm import tqdm

from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.translator.batches.journal import Journal, open_journal
from fairseq_mmt.translator.batches.rows import Form, Outcome, Row, json_line
from fairseq_mmt.translator.requests import Request, translation_record

if TYPE_CHECKING:
    from fairseq_mmt.translator.translator import Translator


@dataclass(frozen=True)
class BatchJob:
    translator: "Callable[[], Translator]"  # not called while the journal has every row
    form: Form
    name: str  # of the input
    batch_size: int = 32
    nbest: int = 1
    as_json: bool = False

    def print(self) -> None:
        self._check(self._write(sys.stdout, None), "")

    def save(self, output: Path, settings: object) -> None:
        """``settings`` is all besides a row that its translation depends on."""
        if output.is_dir():
            raise InputError(f"--output must name a file, but {output} is a folder.")
        output.parent.mkdir(parents=True, exist_ok=True)
        # Fixed names, so that the run which resumes clears away what a killed one left.
        kept, partial, lock = (
            output.with_name(f".{output.name}.{ending}") for ending in ("resume", "partial", "lock")
        )
        try:
            with FileLock(lock, timeout=0):
                with (
                    open_journal(kept, [settings, self.nbest]) as journal,
                    partial.open("w", encoding="utf-8", newline="") as stream,
                ):
                    failures = self._write(stream, journal)
                partial.replace(output)
                if not failures:
                    kept.unlink()
                lock.unlink(missing_ok=True)
        except Timeout:
            raise InputError(f"another job is writing {output}. Let it finish.") from None
        self._check(failures, f" The rest are in {output}. The same command redoes only those.")

    def _check(self, failures: "_Failures", advice: str) -> None:
        if failures:
            rows = "1 row was" if failures.count == 1 else f"{failures.count:,} rows were"
            raise InputError(f"{failures.first} ({rows} not translated.{advice})")

    def _write(self, stream: TextIO, journal: Journal | None) -> "_Failures":
        failures = _Failures()
        stream.write("" if self.as_json else self.form.opening())
        # Printed rows are their own progress, and would break the bar.
        hidden = True if stream.isatty() or not self.form.count else None
        outcomes = self._outcomes(journal)
        for row, outcome in tqdm(outcomes, total=self.form.count, unit="row", disable=hidden):
            place = f"{self.name}, line {row.line}"
            with tqdm.external_write_mode(sys.stderr):
                for note in [outcome.error] if outcome.error else outcome.details.get("notes", ()):
                    warn(f"{place}: {note}")
            if outcome.error:
                failures.add(f"{place}: {outcome.error}")
            if self.as_json:
                stream.write(json_line(row, outcome, details=True))
            else:
                stream.write(self.form.written(row, outcome))
            stream.flush()
        return failures

    def _outcomes(self, journal: Journal | None) -> Iterator[tuple[Row, Outcome]]:
        rows = self.form.rows()
        while batch := list(islice(rows, self.batch_size)):
            requests = [row.request for row in batch if row.request]
            found = iter(self._resumed(requests, journal) if journal else self._made(requests))
            for row in batch:
                yield row, next(found) if row.request else Outcome({}, row.error)

    def _resumed(self, requests: Sequence[Request], journal: Journal) -> list[Outcome]:
        keys = [journal.key(request) for request in requests]
        outcomes = {key: Outcome(found) for key in keys if (found := journal.find(key))}
        new = {key: each for key, each in zip(keys, requests, strict=True) if key not in outcomes}
        outcomes.update(zip(new, self._made(list(new.values())), strict=True))
        journal.add({key: outcomes[key].details for key in new if not outcomes[key].error})
        return [outcomes[key] for key in keys]

    def _made(self, requests: Sequence[Request]) -> list[Outcome]:
        if not requests:
            return []
        found = self.translator().translate_all(
            requests, self.batch_size, nbest=self.nbest, return_errors=True
        )
        return [
            Outcome({}, str(each))
            if isinstance(each, InputError)
            else Outcome(translation_record(each, str(request.image) if request.image else None))
            for request, each in zip(requests, found, strict=True)
        ]


@dataclass
class _Failures:
    count: int = 0
    first: str = ""

    def add(self, message: str) -> None:
        self.count, self.first = self.count + 1, self.first or message

    def __bool__(self) -> bool:
        return self.count > 0
