"""Lets threads share a translator, and tells a forked process that it cannot."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fairseq_mmt.common.errors import SetupError

# The processes that have loaded a model. A fork copies their thread pools, but not the threads.
_LOADERS: set[int] = set()


class Turns:
    """One thread at a time, since the tagger and the tokenisers keep state between their steps.

    A translator that only asks a server has no such state, and ``survives_forks``.
    """

    def __init__(self, survives_forks: bool) -> None:
        self._lock = None if survives_forks else threading.Lock()
        if self._lock:
            _refuse_a_fork()
            _LOADERS.add(os.getpid())

    @contextmanager
    def taken(self) -> Iterator[None]:
        if self._lock is None:
            yield
            return
        _refuse_a_fork()
        with self._lock:
            yield


def _refuse_a_fork() -> None:
    if _LOADERS - {os.getpid()}:
        raise SetupError(
            "this process is a fork of one that has loaded a Translator, and would wait for ever "
            "for threads that a fork does not copy. Use threads, or load the Translator only "
            'inside the workers, or start them with multiprocessing.get_context("spawn").'
        )
