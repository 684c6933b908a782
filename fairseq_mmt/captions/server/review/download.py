"""Writes a review's result in the form of its input."""

import shutil
from pathlib import Path

from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.saving import write_form
from fairseq_mmt.captions.server.review.review import Review
from fairseq_mmt.common.errors import InputError


def write_result(review: Review, folder: Path, target_lang: str, replace: bool) -> Path:
    """Writes a file like captions.de.csv into ``folder``, or a zip file for a folder."""
    reading, rows = review.snapshot()
    name = Path(reading.path.name)
    ending = "".join(name.suffixes[-2 if name.suffix.lower() == ".gz" else -1 :])
    ending = "" if reading.path.is_dir() else ending
    stem = name.name.removesuffix(ending).removesuffix(f".{target_lang}")
    output = folder / f"{stem}.{target_lang}{ending}"
    form = open_form(reading.path, reading.columns, tell=lambda _: None)  # the page has shown it
    outcomes = {row.caption.line: row.outcome() for row in rows}
    write_form(form, outcomes, output, target_lang, replace, reading.is_an_output)
    if not reading.is_input_unchanged():  # its lines may then be other rows
        raise InputError("the input changed while the result was written. Download it again.")
    review.note_download(rows)
    return Path(shutil.make_archive(str(output), "zip", output)) if output.is_dir() else output
