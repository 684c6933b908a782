"""Translates for all callers. They take short turns, so no long job starves another."""

import asyncio
import gc
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fairseq_mmt.captions.requests import Outcome, Request
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.translator import Translator
from fairseq_mmt.common.errors import UpstreamError

_TURN_CHARACTERS = 1000  # after which a turn takes no further caption
_TURNS_TOGETHER = 16
_GATHERING_SECONDS = 0.05


class _Turn(NamedTuple):
    requests: Sequence[Request]
    nbest: int
    is_background: bool
    outcomes: Future[list[Outcome]]


class Worker:
    """A local model takes waiting turns as one batch. A remote one gets a thread for each."""

    def __init__(self, load: Callable[[], Translator], batch_size: int, is_remote: bool) -> None:
        self._load, self.batch_size = load, batch_size
        self._translator: Translator | None = load()
        self._threads = ThreadPoolExecutor(limits.WAITING_REQUESTS if is_remote else 1)
        self._together = 1 if is_remote else _TURNS_TOGETHER
        self._queue: list[_Turn] = []
        self._queue_lock, self._loading = threading.Lock(), threading.Lock()
        self._waiting, self._is_outdated = 0, False

    def turns(self, requests: Sequence[Request]) -> Iterator[list[Request]]:
        turn: list[Request] = []
        for request in requests:
            turn.append(request)
            is_long = sum(len(waiting.sentence) for waiting in turn) >= _TURN_CHARACTERS
            if is_long or len(turn) == self.batch_size:
                yield turn
                turn = []
        if turn:
            yield turn

    def submit(
        self, requests: Sequence[Request], nbest: int = 1, is_background: bool = False
    ) -> Future[list[Outcome]]:
        """Queues one turn. A caller submits its next only when this one is done."""
        turn = _Turn(requests, nbest, is_background, Future())
        with self._queue_lock:
            self._queue.append(turn)
        self._threads.submit(self._take_turns)
        return turn.outcomes

    async def translated(
        self, requests: Sequence[Request], has_left: Callable[[], Awaitable[bool]], nbest: int = 1
    ) -> list[Outcome]:
        """Translates turn by turn for a client that waits, and stops once it ``has_left``."""
        if self._waiting >= limits.WAITING_REQUESTS:
            raise HTTPException(
                429,
                f"{self._waiting} requests are waiting, which is the limit. Try again shortly.",
                {"Retry-After": "5"},
            )
        self._waiting += 1
        try:
            outcomes = []
            for turn in self.turns(requests):
                outcomes += await _unless_left(self.submit(turn, nbest), has_left)
                if error := next((row.error for row in outcomes if row.is_upstream), None):
                    raise UpstreamError(error)
            return outcomes
        finally:
            self._waiting -= 1

    def forget(self) -> None:
        """Drops the translator, so that the next turn loads it again with the new glossary."""
        self._is_outdated = True

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _take_turns(self) -> None:
        """The oldest turn that somebody waits for, or else a review's, with those of its kind."""
        with self._queue_lock:
            self._queue.sort(key=lambda turn: turn.is_background)
            kinds = [(turn.nbest, turn.is_background) for turn in self._queue]
            places = [at for at, kind in enumerate(kinds) if kind == kinds[0]][: self._together]
            turns = [self._queue.pop(at - taken) for taken, at in enumerate(places)]
        if turns := [turn for turn in turns if turn.outcomes.set_running_or_notify_cancel()]:
            self._translate(turns)
        if len(turns) > 1:  # or the first of them to ask again would get a whole batch's time
            time.sleep(_GATHERING_SECONDS)

    def _translate(self, turns: Sequence[_Turn]) -> None:
        """After a failure, tries each turn alone, so that only the one at fault fails."""
        batch, nbest = [request for turn in turns for request in turn.requests], turns[0].nbest
        try:
            results = self._loaded().translate_all(
                batch, len(batch), nbest=nbest, return_errors=True
            )
            outcomes = iter([Outcome.of(result) for result in results])
        except Exception as error:
            if len(turns) == 1:
                return turns[0].outcomes.set_exception(error)
            for turn in turns:
                self._translate([turn])
        else:
            for turn in turns:
                turn.outcomes.set_result([next(outcomes) for _ in turn.requests])

    def _loaded(self) -> Translator:
        with self._loading:
            if self._is_outdated or self._translator is None:
                self._is_outdated, self._translator = False, None
                gc.collect()  # or two would be in memory at once
                self._translator = self._load()
            return self._translator


async def _unless_left(
    submitted: Future[list[Outcome]], has_left: Callable[[], Awaitable[bool]]
) -> list[Outcome]:
    turn = asyncio.wrap_future(submitted)
    while not await has_left():
        await asyncio.wait([turn], timeout=0.5)
        if turn.done():
            return turn.result()
    turn.cancel()
    raise ClientDisconnect
