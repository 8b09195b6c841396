"""Run kernels side by side. They release the GIL, so plain threads will do.

Numba's own parallel loops compile slowly, and can hang or abort in a forked or threaded host.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba

T = TypeVar("T")

# Below about this many (row, tree) pairs, waking a thread costs more than it saves.
MIN_WORK = 20_000

_shared = ContextVar("shared", default=False)  # Whether this task already shares the cores.


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="fqilib")


def _n_threads() -> int:
    """``numba.get_num_threads()``, without starting numba's threads as that call would."""
    try:
        numba.threading_layer()
    except ValueError:
        return numba.config.NUMBA_NUM_THREADS
    return numba.get_num_threads()


def in_slices(task: Callable[[slice], T], n: int, work: int) -> list[T]:
    """Cut ``range(n)`` into one slice per thread, and return the results of ``task`` in order."""
    n_parts = min(n, work // MIN_WORK)
    if n_parts < 2 or _shared.get() or (n_parts := min(_n_threads(), n_parts)) < 2:
        return [task(slice(0, n))]

    def run(i: int) -> T:
        token = _shared.set(True)
        try:
            return task(slice(n * i // n_parts, n * (i + 1) // n_parts))
        finally:
            _shared.reset(token)

    others = [_pool(os.getpid()).submit(run, i) for i in range(1, n_parts)]
    return [run(0)] + [other.result() for other in others]


def side_by_side(task: Callable[[int], T], n: int) -> list[T]:
    """Return ``task(0), ..., task(n - 1)``, which are large enough to deserve threads."""
    parts = in_slices(lambda part: [task(i) for i in range(n)[part]], n, work=n * MIN_WORK)
    return [result for part in parts for result in part]
