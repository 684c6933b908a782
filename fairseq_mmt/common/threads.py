"""How many threads compute, and how they wait. Both must be set before torch is imported."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_WAITING = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
_MOST_CORES, _MOST_THREADS = 16, 4
_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")


def share_the_machine() -> None:
    """Sets threads to wait without spinning, here and in child processes, unless the user has.

    By default an idle thread spins for milliseconds, and on a busy machine that is the time in
    which the thread that it waits for could have run.
    """
    if not any(name in os.environ for name in _WAITING):
        os.environ |= {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # NumPy's, in powers of 2 of cycles
    limit = container_limit()
    if limit and limit < _usable_cores() and not any(name in os.environ for name in _COUNTS):
        os.environ["OMP_NUM_THREADS"] = str(limit)


def container_limit(root: Path = _CGROUP) -> int | None:
    """The container's quota in cores, if any. torch counts the host's, and would then stall."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError, ZeroDivisionError):
            quota, period = map(int, " ".join((root / name).read_text() for name in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def workers_and_threads() -> tuple[int, int]:
    """How many batches a network takes at once, and on how many threads each.

    A step of decoding is too short to share well: two cores do more with a batch each.
    """
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    cores = min(_usable_cores(), container_limit() or _MOST_CORES, _MOST_CORES)
    cores = max(int(wanted), 1) if wanted.isdecimal() else cores
    workers = min(cores, max(2, cores // _MOST_THREADS))
    return workers, cores // workers


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
