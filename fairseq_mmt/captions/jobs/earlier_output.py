"""Reads the corrections in an output that is to be replaced, and copies it if any are at risk."""

import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from fairseq_mmt.captions.corrections.edits import Edit
from fairseq_mmt.captions.corrections.identity import Identity
from fairseq_mmt.captions.corrections.written import UNKNOWN_TEXT, Written, WrittenRow
from fairseq_mmt.captions.jobs.corrections import Corrections
from fairseq_mmt.captions.jobs.delivery import Delivery
from fairseq_mmt.captions.jobs.outputs import content_of
from fairseq_mmt.captions.jobs.read_back import ReadBack
from fairseq_mmt.common.errors import InputError, SetupError, warn
from fairseq_mmt.common.own_inputs import writing_to
from fairseq_mmt.common.replacement import replacing


class EarlierOutput:
    """The file at the output's path. With none, the job starts afresh, whatever was recorded."""

    def __init__(self, delivery: Delivery, output: Path, language: str) -> None:
        self._delivery, self._output = delivery, output
        self.rows: list[WrittenRow] = []
        self.set_aside: list[tuple[Identity, Edit]] = []
        with writing_to({}):
            self._content = content_of(output)
            # Why the new output cannot hold all that the user did to this one.
            self._loss = self._content and self._examined(language)

    def _examined(self, language: str) -> str:
        if not (record := Written.path_for(self._output)).exists():
            with suppress(InputError):
                output = self._delivery.writer.reopened(self._output)
                self.rows = ReadBack(self._delivery, output, None, is_untouched=False).rows
            return "what was changed in it is not known"
        written = Written.read(record)
        is_untouched = written.content == self._content
        if written.language != language:
            is_corrected = not is_untouched or any(map(_is_corrected, written.rows))
            return "it was corrected, and is in another language" * is_corrected
        self.rows, self.set_aside = written.rows, written.set_aside
        is_read_alike = written.kind == self._delivery.kind and (
            written.caption_keys in (None, self._delivery.form.caption_keys())
        )
        is_recorded_whole = is_untouched and written.caption_keys is not None
        if is_read_alike and not is_recorded_whole:
            return self._read_back(written, is_untouched)
        is_known = is_untouched and all(row.text != UNKNOWN_TEXT for row in written.rows)
        return "" if is_known else "it was corrected, and has another form or other columns"

    def _read_back(self, written: Written, is_untouched: bool) -> str:
        try:
            output = self._delivery.writer.reopened(self._output)
            changes = ReadBack(self._delivery, output, written, is_untouched)
            has_other_surroundings = output.surroundings() != written.surroundings
        except SetupError:
            raise
        except InputError as error:
            if is_untouched and not any(map(_is_corrected, written.rows)):
                return ""  # it is of another input
            raise InputError(
                f"{self._output} was changed after it was written, and its corrections cannot be "
                f"read: {str(error).removesuffix('.')}. Mend it, move it away, or name another "
                "--output."
            ) from None
        self.rows = changes.rows
        if any(row.text == UNKNOWN_TEXT for row in changes.rows):
            return "not all of its corrections were found again"
        if is_untouched:
            return ""
        if changes.has_moved:
            return (
                "its translations may have been sorted, added or removed, and a new correction "
                "is carried over only where its row is certain. Look there for the others"
            )
        if changes.has_other_changes:
            return "more than its translations was changed, and only those are carried over"
        return "only its translations are carried over" if has_other_surroundings else ""

    def copy_if_needed(self, successor: str, corrections: Corrections) -> None:
        """``successor`` is the hash of the new output."""
        with writing_to({}):
            now = content_of(self._output)
        loss = self._loss
        if now != self._content:
            loss = "it was changed while this job ran"
        elif corrections.homeless:
            loss = f"the input no longer has the row of {corrections.homeless:,} of its corrections"
        elif corrections.dropped:
            loss = f"it has translations of {corrections.dropped:,} of the captions that failed"
        if loss and now and now != successor:
            warn(f"the earlier {self._output} is kept as {self._copied().name}, because {loss}.")

    def _copied(self) -> Path:
        output = Path(os.path.abspath(self._output))
        stem, dot, endings = output.name.partition(".")
        names = (f"{stem}.old-{number}{dot}{endings}" for number in count(1))
        copy = next(path for path in map(output.with_name, names) if not os.path.lexists(path))
        with writing_to({}), replacing(copy) as temporary:
            if output.is_dir():
                shutil.copytree(output, temporary, symlinks=True)
            else:
                shutil.copy(output, temporary)
        return copy


def _is_corrected(row: WrittenRow) -> bool:
    return row.edit is not None or row.text == UNKNOWN_TEXT
