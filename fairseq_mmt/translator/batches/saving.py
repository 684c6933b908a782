"""Writes a job's output file. It resumes after a kill, and loses nothing that the user changed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_mmt.sources.captions.folders import Folder
from fairseq_mmt.sources.captions.records import CaptionFile, TextWriter
from fairseq_mmt.support.errors import InputError, SetupError, warn
from fairseq_mmt.support.own_inputs import writing_to
from fairseq_mmt.support.replacement import (
    copy_access,
    hidden_beside,
    is_stream,
    put_in_place,
    replacing,
    write_errors_named,
)
from fairseq_mmt.support.temporaries import remove
from fairseq_mmt.translator.batches.corrections import Corrections
from fairseq_mmt.translator.batches.delivery import Delivery
from fairseq_mmt.translator.batches.forms import writer_for
from fairseq_mmt.translator.batches.job import BatchJob
from fairseq_mmt.translator.batches.journal import open_journal
from fairseq_mmt.translator.batches.outputs import (
    Written,
    WrittenRow,
    content_of,
    found_rows,
    short_hash,
)
from fairseq_mmt.translator.batches.rows import Form, Outcome, Row


def write_form(
    form: Form,
    outcomes: Iterable[tuple[Row, Outcome]],
    output: Path,
    target_lang: str,
    replace: bool = False,
) -> None:
    """In the input's form, which for a folder is a folder. A row with no outcome stays empty.

    What is at ``output`` is replaced, with no search for corrections.
    """
    by_line = {row.line: outcome for row, outcome in outcomes}
    delivery = Delivery(form, writer_for(form, output, target_lang), replace)
    _check_place(delivery, output)
    results = (
        (entry, [by_line.get(row.line, Outcome({}, row.error)) for row in entry.rows])
        for entry in form.entries()
    )
    with replacing(output) as partial:
        delivery.write(results, partial)


def save(job: BatchJob, output: Path, settings: object, language: str) -> None:
    """``settings`` is all besides a row that its translation depends on."""
    delivery = job.delivery
    _check_place(delivery, output)
    if is_stream(output):
        _save_to_stream(job, output)
        return
    # Fixed names, so that the run which resumes clears away what a killed one left.
    kept, partial, record, new_record = (
        hidden_beside(output, end) for end in ("resume", "partial", "written", "partial-written")
    )
    with _alone(output), write_errors_named(output, only_no_room=True):
        earlier = _EarlierOutput(delivery, output, record, language)
        try:
            remove(partial)
            partial.mkdir() if _makes_a_folder(delivery) else partial.touch()
            kept.touch()
            for path in (kept, partial):  # they hold the text too, which may be private
                copy_access(output, path)
                with suppress(OSError):
                    path.chmod(path.stat().st_mode | 0o600)
            with open_journal(kept, [settings, job.nbest]) as journal:
                delivery.write(job.results(journal, earlier.corrections), partial)
            made, content = delivery.writer.reopened(partial), content_of(partial)
            written = Written(
                language=language,
                kind=delivery.kind,
                content=content,
                surroundings=made.surroundings(),
            )
            written.write_with(_written_rows(delivery, made, earlier.corrections), new_record)
            earlier.copy_if_needed(content)
            put_in_place(partial, output)
            new_record.replace(record)
        finally:
            remove(partial)
            remove(new_record)
        copy_access(output, record)
        if not job.tally.failed:
            kept.unlink()


def _save_to_stream(job: BatchJob, output: Path) -> None:
    with replacing(output) as partial:
        if not isinstance(job.delivery.writer, TextWriter):
            job.delivery.write(job.results(), partial)
            return
        with partial.open("w", encoding="utf-8", newline="") as stream:
            job.print(stream, is_file=False, is_unread=lambda: False)


def _makes_a_folder(delivery: Delivery) -> bool:
    return isinstance(delivery.form.file, Folder) and not isinstance(delivery.writer, TextWriter)


def _check_place(delivery: Delivery, output: Path) -> None:
    if not _makes_a_folder(delivery):
        if output.is_dir():
            raise InputError(f"--output must name a file, but {output} is a folder.")
    elif is_stream(output) or output.is_file():
        raise InputError(f"--output must name a folder, but {output} is a file.")
    elif Path(delivery.form.name).resolve().is_relative_to(output.resolve()):
        raise InputError(f"--output would replace {output}, which is read. Name a new folder.")
    elif (
        output.is_dir() and any(output.iterdir()) and not hidden_beside(output, "written").exists()
    ):
        raise InputError(f"{output} holds files that no job wrote. Name a new folder as --output.")


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    path = hidden_beside(output, "lock")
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


def _written_rows(
    delivery: Delivery, made: CaptionFile, corrections: Corrections | None
) -> Iterator[WrittenRow]:
    """As they are read again, since a form may spell a translation in its own way."""
    found = found_rows(delivery, made)
    for row in (row for entry in delivery.form.bare_entries() for row in entry.rows):
        each = next(found, None)  # blank lines at the end are no rows
        text, rest, remarks = each[:3] if each else ("", short_hash(), short_hash())
        is_corrected = corrections is not None and row.line in corrections.lines
        source = short_hash(*delivery.form.source(row.fields))
        yield WrittenRow(source, "" if is_corrected else short_hash(text), rest, remarks)


class _EarlierOutput:
    """What is in the output's place already."""

    def __init__(self, delivery: Delivery, output: Path, record: Path, language: str) -> None:
        self._output = output
        self._content = self._read()
        self.corrections: Corrections | None = None
        # Why the new output cannot hold all that the user did to this one.
        self._loss = self._content and self._examined(delivery, record, language)

    def _examined(self, delivery: Delivery, record: Path, language: str) -> str:
        if not record.exists():
            with suppress(InputError), writing_to({}):
                self.corrections = Corrections(
                    delivery, delivery.writer.reopened(self._output), None
                )
            return "what was changed in it is not known"
        written = Written.read(record)
        rows = [WrittenRow(*row) for row in written.rows]
        if written.content == self._content and all(row.translation for row in rows):
            return ""
        if (written.language, written.kind) != (language, delivery.kind):
            return "it was corrected, and is in another language or form"
        try:
            with writing_to({}):
                found = delivery.writer.reopened(self._output)
                self.corrections = corrections = Corrections(delivery, found, rows)
                has_other_surroundings = found.surroundings() != written.surroundings
        except SetupError:
            raise
        except InputError as error:
            raise InputError(
                f"{self._output} was changed after it was written, and its corrections cannot be "
                f"read: {str(error).removesuffix('.')}. Mend it, move it away, or name another "
                "--output."
            ) from None
        if corrections.homeless:
            return f"the input no longer has the row of {corrections.homeless:,} of its corrections"
        if corrections.has_other_changes:
            return "more than its translations was changed, and only those are carried over"
        return "only its translations are carried over" if has_other_surroundings else ""

    def _read(self) -> str:
        with writing_to({}):
            return content_of(self._output)

    def copy_if_needed(self, successor: str) -> None:
        now = self._read()
        loss = self._loss if now == self._content else "it was changed while this job ran"
        if not loss or not now or now == successor:
            return
        output = Path(os.path.abspath(self._output))
        stem, dot, endings = output.name.partition(".")
        names = (f"{stem}.old-{number}{dot}{endings}" for number in count(1))
        copy = next(path for path in map(output.with_name, names) if not os.path.lexists(path))
        with writing_to({}), replacing(copy) as temporary:
            if output.is_dir():
                shutil.copytree(output, temporary, symlinks=True)
            else:
                shutil.copy(output, temporary)
        warn(f"the earlier {self._output} is kept as {copy.name}, because {loss}.")
