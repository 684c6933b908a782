"""Writes a review's result in the form of its input."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.rows import Form, Outcome, Row
from fairseq_mmt.captions.jobs.saving import write_form
from fairseq_mmt.captions.server.review.reading import caught_warnings
from fairseq_mmt.captions.server.review.review import Review
from fairseq_mmt.captions.server.review.rows import ShownRow
from fairseq_mmt.common.errors import InputError


def write_result(review: Review, folder: Path, target_lang: str, replace: bool) -> Path:
    """Into ``folder``, named like captions.de.csv. A folder's result is a zip file."""
    reading, rows = review.snapshot()
    name = Path(reading.path.name)
    ending = "".join(name.suffixes[-2 if name.suffix.lower() == ".gz" else -1 :])
    ending = "" if reading.path.is_dir() else ending
    stem = name.name.removesuffix(ending).removesuffix(f".{target_lang}")
    output = folder / f"{stem}.{target_lang}{ending}"
    with caught_warnings():  # the page has shown them
        form = open_form(reading.path, reading.columns)
    write_form(form, _outcomes(form, rows), output, target_lang, replace, reading.is_an_output)
    if not reading.is_input_unchanged():  # its lines may then be other rows
        raise InputError("the input changed while the result was written. Download it again.")
    review.note_download(rows)
    return Path(shutil.make_archive(str(output), "zip", output)) if output.is_dir() else output


def _outcomes(form: Form, rows: Sequence[ShownRow]) -> Iterator[tuple[Row, Outcome]]:
    by_line = {row.caption.line: row for row in rows}
    return ((row, by_line[row.line].outcome()) for row in form.rows() if row.line in by_line)
