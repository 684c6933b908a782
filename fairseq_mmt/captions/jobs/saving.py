"""Writes a job's output file. It resumes after a kill, and loses nothing that the user changed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_mmt.captions.corrections.written import Written
from fairseq_mmt.captions.formats.records import TextWriter
from fairseq_mmt.captions.jobs.corrections import Corrections
from fairseq_mmt.captions.jobs.delivery import Delivery
from fairseq_mmt.captions.jobs.earlier_output import EarlierOutput
from fairseq_mmt.captions.jobs.forms import writer_for
from fairseq_mmt.captions.jobs.job import BatchJob
from fairseq_mmt.captions.jobs.journal import open_journal
from fairseq_mmt.captions.jobs.outputs import content_of
from fairseq_mmt.captions.jobs.places import check_place, makes_a_folder
from fairseq_mmt.captions.jobs.rows import Form
from fairseq_mmt.captions.jobs.swapping import Swap
from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.common.locks import locked
from fairseq_mmt.common.replacement import (
    copy_access,
    hidden_beside,
    is_stream,
    replacing,
    write_errors_named,
)


def write_form(
    form: Form,
    by_line: Mapping[int, Outcome],
    output: Path,
    target_lang: str,
    replace: bool = False,
    refill: bool = False,
) -> None:
    """Writes the outcomes, by ``Row.line``, in the input's format. Other rows stay empty.

    What is at ``output`` is replaced, with no search for corrections. For ``refill``, see
    ``Delivery.refill``.
    """
    delivery = Delivery(form, writer_for(form, output, target_lang), replace)
    if refill:
        delivery.refill()
    check_place(delivery, output)
    results = (
        (entry, [by_line.get(row.line, Outcome({}, row.error)) for row in entry.rows])
        for entry in form.entries()
    )
    with replacing(output) as partial:
        delivery.write(results, partial)


def save(job: BatchJob, output: Path, settings: Sequence[object], language: str) -> None:
    """Runs the job into ``output``. ``settings`` is all besides a row that decides its result."""
    delivery = job.delivery
    check_place(delivery, output)
    if is_stream(output):
        _save_to_stream(job, output)
        return
    journal_path, swap = hidden_beside(output, "resume"), Swap(output)
    with _alone(output), write_errors_named(output, only_no_room=True):
        with swap.prepared():
            earlier = EarlierOutput(delivery, output, language)
            _create(swap.new_output, output, makes_a_folder(delivery))
            _create(journal_path, output)
            with open_journal(journal_path, settings, job.nbest) as journal:
                corrections = Corrections(
                    delivery, earlier.rows, earlier.set_aside, journal.picture_hash
                )
                delivery.write(job.results(journal, corrections), swap.new_output)
                new_output = delivery.writer.reopened(swap.new_output)
                written = Written(
                    language=language,
                    kind=delivery.kind,
                    content=content_of(swap.new_output),
                    surroundings=new_output.surroundings(),
                    caption_keys=delivery.form.caption_keys(),
                    set_aside=corrections.set_aside,
                )
                with replacing(swap.new_record) as record:
                    _create(record, output)
                    written.write_with(corrections.written_rows(new_output), record)
                    earlier.copy_if_needed(written.content, corrections)
        if not job.tally.failed:
            journal_path.unlink()


def _create(path: Path, output: Path, is_folder: bool = False) -> None:
    """Makes an empty file or folder that is as private as the output, whose text it will hold."""
    path.mkdir() if is_folder else path.touch()
    copy_access(output, path)
    with suppress(OSError):
        path.chmod(path.stat().st_mode | 0o600)


def _save_to_stream(job: BatchJob, output: Path) -> None:
    with replacing(output) as partial:
        if not isinstance(job.delivery.writer, TextWriter):
            job.delivery.write(job.results(), partial)
            return
        with partial.open("w", encoding="utf-8", newline="") as stream:
            job.print(stream, is_file=False, is_unread=lambda: False)


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    refusal = f"another job is writing {output}. Let it finish."
    with locked(Path(os.path.realpath(output)), refusal) as lock:
        try:
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
