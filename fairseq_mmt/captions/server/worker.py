"""The one thread that translates. Callers take short turns, so no long job starves another."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fairseq_mmt.captions.requests import Outcome, Request
from fairseq_mmt.captions.server import limits

if TYPE_CHECKING:
    from fairseq_mmt.captions.translator import Translator

_TURN_CHARACTERS = 1000  # after which a turn takes no further caption


class Worker:
    def __init__(self, load: "Callable[[], Translator]", batch_size: int) -> None:
        self._load, self.batch_size = load, batch_size
        self._translator: Translator | None = load()
        self._thread = ThreadPoolExecutor(1, "translator")
        self._waiting = 0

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

    def submit(self, turn: Sequence[Request], nbest: int = 1) -> Future[list[Outcome]]:
        """Queues one turn. A caller submits its next only when this one is done."""
        return self._thread.submit(self._translated, turn, nbest)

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
            return outcomes
        finally:
            self._waiting -= 1

    def forget(self) -> None:
        """Drops the translator, so that the next turn loads it again with the new glossary."""
        self._thread.submit(setattr, self, "_translator", None)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _translated(self, turn: Sequence[Request], nbest: int) -> list[Outcome]:
        if self._translator is None:
            gc.collect()  # or two would be in memory at once
            self._translator = self._load()
        results = self._translator.translate_all(turn, len(turn), nbest=nbest, return_errors=True)
        return [Outcome.of(result) for result in results]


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
