"""Writes a job's output file. It resumes after a kill, and loses nothing that the user changed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.files import MAX_TEXT_BYTES, decode, fingerprint, read_bytes
from fairseq_mmt.support.replacement import (
    copy_access,
    is_stream,
    put_in_place,
    replacing,
    rereading,
    write_errors_named,
)
from fairseq_mmt.translator.batches.corrections import Corrections
from fairseq_mmt.translator.batches.job import BatchJob
from fairseq_mmt.translator.batches.journal import open_journal
from fairseq_mmt.translator.batches.outputs import (
    Written,
    WrittenRow,
    output_rows,
    remarks_of,
    rest_of,
    short_hash,
    translation_of,
)
from fairseq_mmt.translator.batches.rows import Form, Outcome, Row
from fairseq_mmt.translator.batches.tally import Tally


def save(job: BatchJob, output: Path, settings: object, language: str) -> Tally:
    """``settings`` is all besides a row that its translation depends on."""
    if output.is_dir():
        raise InputError(f"--output must name a file, but {output} is a folder.")
    if is_stream(output):
        with (
            replacing(output) as partial,
            partial.open("w", encoding="utf-8", newline="") as stream,
        ):
            return job.write(stream, is_file=False)
    # Fixed names, so that the run which resumes clears away what a killed one left.
    kept, partial, record = (_beside(output, end) for end in ("resume", "partial", "written"))
    with _alone(output), write_errors_named(output, only_no_room=True):
        earlier = _EarlierOutput(job, output, record, language)
        try:
            for path in (kept, partial):  # they hold the text too, which may be private
                path.touch()
                copy_access(output, path)
                with suppress(OSError):
                    path.chmod(path.stat().st_mode | 0o600)
            with (
                open_journal(kept, [settings, job.nbest]) as journal,
                partial.open("w", encoding="utf-8", newline="") as stream,
            ):
                tally = job.write(stream, True, journal=journal, corrections=earlier.corrections)
            content = partial.read_bytes()
            written = _record(job, content, language, earlier.corrections)
            earlier.copy_if_needed(content)
            put_in_place(partial, output)
        finally:
            partial.unlink(missing_ok=True)
        written.write(record)
        copy_access(output, record)
        if not tally.failed:
            kept.unlink()
    return tally


def write_form(
    form: Form,
    outcomes: Iterable[tuple[Row, Outcome]],
    output: Path,
    target_lang: str,
    replace: bool = False,
) -> None:
    """In the input's form, which for a folder is a folder. A row with no outcome stays empty."""
    by_line = {row.line: outcome for row, outcome in outcomes}
    with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        stream.write(form.opening(True))
        for row in form.rows():
            stream.write(form.written(row, by_line.get(row.line, Outcome({}, row.error))))


def _beside(output: Path, ending: str) -> Path:
    target = Path(os.path.realpath(output))
    return target.with_name(f".{target.name}.{ending}")


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    path = _beside(output, "lock")
    lock = FileLock(path, timeout=0)
    try:
        with write_errors_named(output):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
    except Timeout:
        raise InputError(f"another job is writing {output}. Let it finish.") from None
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        lock.release()


def _record(
    job: BatchJob, content: bytes, language: str, corrections: Corrections | None
) -> Written:
    found = iter(output_rows(content.decode("utf-8-sig"), job.kind))
    rows = []
    for row in job.form.rows():
        if job.kind == "table" and not row.request and not row.error:
            continue  # blank
        fields = next(found, {})
        is_corrected = corrections is not None and row.line in corrections.lines
        translation = "" if is_corrected else short_hash(translation_of(fields))
        source = short_hash(*job.form.source(row.fields))
        rows.append((source, translation, rest_of(fields), remarks_of(fields)))
    return Written(language=language, kind=job.kind, content=fingerprint(content), rows=rows)


class _EarlierOutput:
    """What is in the output's place already."""

    def __init__(self, job: BatchJob, output: Path, record: Path, language: str) -> None:
        self._output = output
        self._content = self._read()
        self._loss = ""  # why the new output cannot hold all that the user did to this one
        self.corrections: Corrections | None = None
        if not self._content.strip():
            return
        written = Written.read(record) if record.exists() else None
        rows = [WrittenRow(*row) for row in written.rows] if written else None
        is_untouched = written and written.content == fingerprint(self._content)
        if is_untouched and all(row.translation for row in rows or ()):
            return
        if written and (written.language, written.kind) != (language, job.kind):
            self._loss = "it was corrected, and is in another language or form"
            return
        try:
            found = output_rows(self._text(), job.kind)
            self.corrections = Corrections(job.form, job.kind, found, rows)
        except InputError as error:
            if written:
                raise InputError(
                    f"{output} was changed after it was written, and its corrections cannot be "
                    f"read: {error}. Mend it, move it away, or name another --output."
                ) from None
        if not written:
            self._loss = "what was changed in it is not known"
        elif self.corrections and (homeless := self.corrections.homeless):
            self._loss = f"the input no longer has the row of {homeless:,} of its corrections"
        elif self.corrections and self.corrections.has_other_changes:
            self._loss = "more than its translations was changed, and only those are carried over"

    def _read(self) -> bytes:
        if not self._output.exists():
            return b""
        with rereading():
            with suppress(InputError):
                return read_bytes(self._output)
            with self._output.open("rb") as stream:  # named .gz, and not packed
                return stream.read(MAX_TEXT_BYTES)

    def _text(self) -> str:
        try:
            return decode(self._content, "", composed=False)
        except InputError:
            raise InputError('it is not UTF-8. In Excel, save it as "CSV UTF-8"') from None

    def copy_if_needed(self, successor: bytes) -> None:
        now = self._read()
        loss = self._loss if now == self._content else "it was changed while this job ran"
        if not loss or not now.strip() or now == successor:
            return
        stem, dot, endings = self._output.name.partition(".")
        names = (f"{stem}.old-{number}{dot}{endings}" for number in count(1))
        copy = next(
            path for path in map(self._output.with_name, names) if not os.path.lexists(path)
        )
        with rereading(), replacing(copy) as temporary:
            shutil.copy(self._output, temporary)
        warn(f"the earlier {self._output} is kept as {copy.name}, because {loss}.")
