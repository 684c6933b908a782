"""Translates every row of a file. A bad row gets its error, and costs no other row."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from fairseq_mmt.captions.formats.pictures import Url
from fairseq_mmt.captions.formats.records import escaped
from fairseq_mmt.captions.jobs.corrections import Corrections
from fairseq_mmt.captions.jobs.delivery import Delivery, Results
from fairseq_mmt.captions.jobs.fetching import fetch_all
from fairseq_mmt.captions.jobs.journal import Journal
from fairseq_mmt.captions.jobs.rows import Entry, Row
from fairseq_mmt.captions.jobs.tally import Tally
from fairseq_mmt.captions.requests import Outcome, Request, Translation
from fairseq_mmt.captions.translator import Translator
from fairseq_mmt.common.errors import InputError, JobNote, warn

_LONGEST_ERROR = 600
_FETCHED_AT_ONCE = 32  # pictures, each of which is held whole
# An exported model's note. It is about the whole job if no row has a photograph.
NO_PHOTOGRAPH = "there is no photograph, so the sentence is translated without one"


@dataclass(frozen=True)
class BatchJob:
    translator: Callable[[], Translator]  # not called while the journal has every row
    delivery: Delivery
    batch_size: int = 32
    nbest: int = 1
    allowed_hosts: Sequence[str] = ()  # in a private network, from which pictures may be fetched
    tally: Tally = field(default_factory=Tally)
    _said: set[str] = field(default_factory=set)

    def print(self, stream: TextIO, is_file: bool, is_unread: Callable[[], bool]) -> None:
        # Printed rows are their own progress, and would break the bar.
        for text in self.delivery.printed(self.results(shows_bar=not stream.isatty()), is_file):
            stream.write(text)
            stream.flush()
            if is_unread():
                break

    def results(
        self,
        journal: Journal | None = None,
        corrections: Corrections | None = None,
        shows_bar: bool = True,
    ) -> Results:
        count = self.delivery.form.count
        with tqdm(total=count, unit="row", disable=None if shows_bar and count else True) as bar:
            for batch in self._batches():
                requests = [row.request for entry in batch for row in entry.rows if row.request]
                ready = iter(self._resumed(requests, journal) if journal else self._made(requests))
                for entry in batch:
                    outcomes = []
                    for row in entry.rows:
                        outcome = next(ready) if row.request else _failed(row.error)
                        outcome = corrections.applied(row, outcome) if corrections else outcome
                        outcomes.append(outcome)
                        if not row.is_blank:
                            self._report(row, outcome)
                            bar.update()
                    yield entry, outcomes

    def _batches(self) -> Iterator[list[Entry]]:
        batch, size = [], 0
        for entry in self.delivery.form.entries():
            batch.append(entry)
            if (size := size + len(entry.rows)) >= self.batch_size:
                yield batch
                batch, size = [], 0
        yield batch

    def _report(self, row: Row, outcome: Outcome) -> None:
        place = f"{self.delivery.form.name}, {row.place}"
        if outcome.error:
            if self.tally.shows(outcome.error):
                _say(f"{place}: {outcome.error}")
        elif self.delivery.replaces:  # the output has no room for notes
            for note in outcome.notes:
                _say(f"{place}: {note}")
        self.tally.add(outcome, place)

    def _resumed(self, requests: Sequence[Request], journal: Journal) -> list[Outcome]:
        keys = [journal.key(request) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))
        finished = ((key, journal.find(key, request)) for key, request in by_key.items())
        outcomes = {key: Outcome(details) for key, details in finished if details}
        new = {key: request for key, request in by_key.items() if key not in outcomes}
        outcomes.update(zip(new, self._made(list(new.values())), strict=True))
        journal.add({key: outcomes[key].details for key in new if not outcomes[key].error})
        return [*map(_with_path, (outcomes[key] for key in keys), requests)]

    def _made(self, requests: Sequence[Request]) -> list[Outcome]:
        if not requests:
            return []
        if not any(isinstance(request.image, Url) for request in requests):
            return self._translated(requests)
        starts = range(0, len(requests), _FETCHED_AT_ONCE)
        return [o for at in starts for o in self._translated(requests[at : at + _FETCHED_AT_ONCE])]

    def _translated(self, requests: Sequence[Request]) -> list[Outcome]:
        urls = (request.image for request in requests if isinstance(request.image, Url))
        fetched = fetch_all(urls, self.allowed_hosts)
        loaded = [_with_picture(request, fetched) for request in requests]
        sound = [request for request in loaded if isinstance(request, Request)]
        results = self.translator().translate_all(
            sound, self.batch_size, nbest=self.nbest, return_errors=True
        )
        ends = (next(results) if isinstance(request, Request) else request for request in loaded)
        return [self._outcome(*pair) for pair in zip(requests, ends, strict=True)]

    def _outcome(self, request: Request, result: Translation | InputError) -> Outcome:
        """Notes about the whole job are taken out of the row, and printed once."""
        name = str(request.image) if isinstance(request.image, Path | Url) else None
        outcome, form, notes = Outcome.of(result, name), self.delivery.form, []
        for note in outcome.notes:
            is_general = note == NO_PHOTOGRAPH and not form.has_photographs
            if not is_general and not isinstance(note, JobNote):
                notes.append(note)
            elif note not in self._said:
                self._said.add(note)
                _say(f"{form.name}: {note}")
        if outcome.error is not None:
            return _failed(outcome.error)
        return Outcome({**outcome.details, "notes": notes})


def _with_path(outcome: Outcome, request: Request) -> Outcome:
    """The outcome with the picture's present path, which may have moved since it was stored."""
    if "image" not in outcome.details or not isinstance(request.image, Path):
        return outcome
    return outcome._replace(details={**outcome.details, "image": str(request.image)})


def _with_picture(request: Request, fetched: dict[str, bytes | InputError]) -> Request | InputError:
    if not isinstance(request.image, Url):
        return request
    content = fetched[request.image]
    return content if isinstance(content, InputError) else replace(request, image=content)


def _say(message: str) -> None:
    with tqdm.external_write_mode(sys.stderr):
        warn(message)


def _failed(error: str | None) -> Outcome:
    """A long error loses its middle: it may quote a cell of any size, and ends with the fix."""
    if error and len(error) > _LONGEST_ERROR:
        error = f"{error[: _LONGEST_ERROR // 2]} ... {error[-_LONGEST_ERROR // 2 :]}"
    return Outcome({}, error and escaped(error))
