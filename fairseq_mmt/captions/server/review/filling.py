"""Translates the rows of the open reviews in the background, one turn at a time."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence

from fairseq_mmt.captions.requests import Outcome, Request
from fairseq_mmt.captions.server.review.review import Review
from fairseq_mmt.captions.server.views import view_of
from fairseq_mmt.captions.server.worker import Worker
from fairseq_mmt.common.errors import InputError

_IDLE_SECONDS = 0.1


class Filler(threading.Thread):
    def __init__(self, worker: Worker, reviews: Callable[[], Iterable[Review]]) -> None:
        super().__init__(name="filler", daemon=True)
        self._worker, self._reviews, self._is_ended = worker, reviews, threading.Event()

    def run(self) -> None:
        while not self._is_ended.is_set():
            if not sum(map(self._take_turn, self._reviews())):
                self._is_ended.wait(_IDLE_SECONDS)

    def end(self) -> None:
        self._is_ended.set()
        self.join()

    def _take_turn(self, review: Review) -> bool:
        if self._is_ended.is_set() or not (wanted := review.wanted(self._worker.batch_size)):
            return False
        try:
            turn = next(self._worker.turns([row.request for row in wanted]))
            review.fill(zip(wanted, map(view_of, self._translated(turn)), strict=False))
        except (InputError, OSError) as error:  # such as a server that is down, or a full disk
            review.halt = str(error)
        return True

    def _translated(self, turn: Sequence[Request]) -> list[Outcome]:
        """After a crash, tries each caption alone, so that only the one at fault fails."""
        try:
            return self._worker.submit(turn, is_background=True).result()
        except (InputError, OSError):
            raise
        except Exception:
            if len(turn) > 1:
                return [outcome for request in turn for outcome in self._translated([request])]
            logging.getLogger(__name__).exception("the translator failed")
            return [Outcome({}, "the translator failed here. The server's terminal says why.")]
