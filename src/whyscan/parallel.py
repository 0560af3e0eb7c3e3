"""Work spread over threads, with results in order and memory that does not grow with the job."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

MOST_THREADS = 16

_limiting = threading.RLock()
_limits: list[Any] = []


@cache
def cores() -> int:
    """The cores that this process may use, within a container's or a batch job's limits."""
    import joblib

    return min(joblib.cpu_count(), MOST_THREADS)


def use_cores(number: int) -> None:
    """At most so many, from now on."""
    os.environ["LOKY_MAX_CPU_COUNT"] = str(number)  # which joblib heeds
    cores.cache_clear()


@contextmanager
def numpy_on_one_thread() -> Iterator[None]:
    """For small products between an engine's: each library's idle threads spin, and halve the other's speed.

    The limit holds for the whole process, so the first caller to come sets it, and the last to leave lifts it.
    """
    with _limiting:
        _limits.append(_limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limiting:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """Like `map`. `Executor.map` would take all of `items` at once."""
    threads = threads or cores()
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
