"""Translates every row of a file. A bad row gets its error, and costs no other row."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, TextIO

from tqdm import tqdm

from fairseq_mmt.support.errors import InputError, JobNote, warn
from fairseq_mmt.translator.batches.corrections import Corrections
from fairseq_mmt.translator.batches.journal import Journal
from fairseq_mmt.translator.batches.json_rows import json_line
from fairseq_mmt.translator.batches.rows import Form, Outcome, Row
from fairseq_mmt.translator.batches.tally import Tally
from fairseq_mmt.translator.requests import Request, Translation, translation_record

if TYPE_CHECKING:
    from fairseq_mmt.translator.translator import Translator

_LONGEST_ERROR = 600
# An exported model's note. It is about the whole job if no row has a photograph.
_NO_PHOTOGRAPH = "there is no photograph, so the sentence is translated without one"


@dataclass(frozen=True)
class BatchJob:
    translator: "Callable[[], Translator]"  # not called while the journal has every row
    form: Form
    batch_size: int = 32
    nbest: int = 1
    as_json: bool = False
    _said: set[str] = field(default_factory=set)

    @property
    def kind(self) -> str:
        return "json" if self.as_json else self.form.kind

    def write(
        self,
        stream: TextIO,
        is_file: bool,
        is_unread: Callable[[], bool] = lambda: False,
        journal: Journal | None = None,
        corrections: Corrections | None = None,
    ) -> Tally:
        tally = Tally()
        stream.write("" if self.as_json else self.form.opening(is_file))
        # Printed rows are their own progress, and would break the bar.
        hidden = True if stream.isatty() or not self.form.count else None
        outcomes = self._outcomes(journal)
        for row, outcome in tqdm(outcomes, total=self.form.count, unit="row", disable=hidden):
            if corrections:
                outcome = corrections.applied(row, outcome)
            if self.as_json:
                stream.write(json_line(row, outcome, details=True))
            else:
                stream.write(self.form.written(row, outcome))
            stream.flush()
            if is_unread():
                break
            place = f"{self.form.name}, line {row.line}"
            # Only plain text has no room for a row's notes.
            for remark in [outcome.error] if outcome.error else outcome.notes:
                if outcome.error or self.kind == "text":
                    _say(f"{place}: {remark}")
            if row.request or row.error:
                tally.add(outcome, place)
        return tally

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
        return [self._outcome(*pair) for pair in zip(requests, found, strict=True)]

    def _outcome(self, request: Request, found: Translation | InputError) -> Outcome:
        if isinstance(found, InputError):
            return Outcome({}, _shortened(str(found)))
        record = translation_record(found, str(request.image) if request.image else None)
        notes = []
        for note in found.notes:
            is_general = note == _NO_PHOTOGRAPH and not self.form.has_photographs
            if not is_general and not isinstance(note, JobNote):
                notes.append(note)
            elif note not in self._said:
                self._said.add(note)
                _say(f"{self.form.name}: {note}")
        return Outcome({**record, "notes": notes})


def _say(message: str) -> None:
    with tqdm.external_write_mode(sys.stderr):
        warn(message)


def _shortened(error: str) -> str:
    """An error may quote a cell of any size, and any bytes. Its end says what to do."""
    if len(error) > _LONGEST_ERROR:
        error = f"{error[: _LONGEST_ERROR // 2]} ... {error[-_LONGEST_ERROR // 2 :]}"
    return error.encode(errors="backslashreplace").decode()
