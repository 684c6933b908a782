"""Refuses an output whose name promises another format, or that would replace the user's files."""

import re
from pathlib import Path

from fairseq_mmt.captions.formats.columns import PICTURE_ENDING
from fairseq_mmt.captions.formats.folders import Folder
from fairseq_mmt.captions.formats.other_forms import OTHER_SUFFIXES, OTHER_WORKBOOKS
from fairseq_mmt.captions.formats.records import TextWriter
from fairseq_mmt.captions.jobs.delivery import Delivery
from fairseq_mmt.captions.jobs.swapping import Swap
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.replacement import is_stream
from fairseq_mmt.common.user_files import suffix_of
from fairseq_mmt.vision.photos import is_photo

_PICTURE_START_BYTES = 2**20


def check_output_name(output: Path, is_for_one_sentence: bool) -> None:
    suffix = suffix_of(output)
    has_picture_name = re.fullmatch(PICTURE_ENDING, suffix)
    if output.is_file() and not is_stream(output):
        if has_picture_name or _is_picture(output):
            raise InputError(f"--output would replace the picture {output}. Name another file.")
        if is_for_one_sentence and Swap(output).is_of_a_job():
            raise InputError(
                f"--output would replace {output}, which holds the rows of a job. Name another "
                "file."
            )
    form = "a workbook of another kind" if suffix in OTHER_WORKBOOKS else OTHER_SUFFIXES.get(suffix)
    if form := "a picture" if has_picture_name else form:
        raise InputError(
            f"--output ends in {suffix}, but it would not be {form}: it has the form of the input. "
            "Give it that form's ending."
        )


def _is_picture(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(_PICTURE_START_BYTES)
    return b"\0" in start and is_photo(start)


def makes_a_folder(delivery: Delivery) -> bool:
    return isinstance(delivery.form.file, Folder) and not isinstance(delivery.writer, TextWriter)


def check_place(delivery: Delivery, output: Path) -> None:
    if not makes_a_folder(delivery):
        if output.is_dir():
            raise InputError(f"--output must name a file, but {output} is a folder.")
    elif is_stream(output) or output.is_file():
        raise InputError(f"--output must name a folder, but {output} is a file.")
    elif Path(delivery.form.name).resolve().is_relative_to(output.resolve()):
        raise InputError(f"--output would replace {output}, which is read. Name a new folder.")
    elif output.is_dir() and any(output.iterdir()) and not Swap(output).is_of_a_job():
        raise InputError(f"{output} holds files that no job wrote. Name a new folder as --output.")
