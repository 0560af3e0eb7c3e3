"""Progress bars and messages. Both go to standard error."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager

from tqdm import tqdm

log = logging.getLogger("whyscan")

type Watcher = Callable[[str, int, int | None], None]
"""Is told what is being done, how many items are finished, and of how many."""

_watcher: Watcher | None = None
_telling = threading.Lock()


def watch(watcher: Watcher) -> None:
    """From now on, progress goes there and to no bar."""
    global _watcher
    _watcher = watcher


@contextmanager
def each_message_once() -> Iterator[None]:
    """For work that repeats itself."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def track[T](items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` under a bar with the time left. Work that ends within a second shows none."""
    if _watcher:
        yield from _watched(_watcher, items, doing, len(items) if isinstance(items, Sized) else total)
        return
    terminal = sys.stderr is not None and sys.stderr.isatty()
    yield from tqdm(
        items,
        desc=doing,
        total=total,
        delay=1,
        leave=not terminal,  # a log cannot be wiped
        position=None if terminal else 0,
        smoothing=0.05,
        mininterval=0.2 if terminal else 5,
        dynamic_ncols=terminal,
        disable=sys.stderr is None,
        bar_format="{desc} {bar} {n_fmt}/{total_fmt}, {remaining} left" + ("" if terminal else "\n"),
    )


def _watched[T](watcher: Watcher, items: Iterable[T], doing: str, total: int | None) -> Iterator[T]:
    """A watcher has one bar, so work inside other work is not told."""
    if not _telling.acquire(blocking=False):
        yield from items
        return
    try:
        watcher(doing, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            watcher(doing, done, total)
    finally:
        _telling.release()
