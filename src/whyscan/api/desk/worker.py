"""A second process for long work, so that the page answers meanwhile, and cancelling is at once."""

import logging
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from whyscan.errors import WhyscanError
from whyscan.fence import confine
from whyscan.progress import log, watch

PAUSE = 0.1  # seconds between two words on progress
ENDED = "The work stopped suddenly, perhaps for lack of memory. Close other programs, and start it again."


class Worker:
    """It stays between jobs, with its libraries loaded."""

    def __init__(self, readable: Sequence[Path]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, readable), daemon=True)
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def run(self, work: Callable[[], object]) -> Iterator[tuple[str, Any]]:
        """Any "progress" and "message", and last a "result" or an "error"."""
        try:
            self._pipe.send(work)
            while (news := self._pipe.recv())[0] in ("progress", "message"):
                yield news
        except EOFError, OSError:
            news = "error", ENDED
        yield news

    def stop(self) -> None:
        """All that whyscan writes appears whole or not at all, so this loses only the work in hand."""
        self._process.kill()
        self._process.join()


class _Reporter(logging.Handler):
    def __init__(self, pipe: Any) -> None:
        super().__init__()
        self._pipe, self._last, self._sending = pipe, 0.0, threading.Lock()

    def send(self, kind: str, news: object) -> None:
        with self._sending:
            self._pipe.send((kind, news))

    def emit(self, record: logging.LogRecord) -> None:
        self.send("message", record.getMessage())

    def progress(self, doing: str, done: int, total: int | None) -> None:
        if done in (0, total) or time.monotonic() > self._last + PAUSE:
            self._last = time.monotonic()
            self.send("progress", (doing, done, total))


def _serve(pipe: Any, readable: Sequence[Path]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops it
    if hasattr(os, "nice"):
        os.nice(5)
    confine(readable)
    log.handlers, log.propagate = [reporter := _Reporter(pipe)], False
    log.setLevel(logging.INFO)
    watch(reporter.progress)
    with suppress(EOFError, ConnectionError):  # the server has gone
        while True:
            reporter.send(*_outcome(pipe.recv()))


def _outcome(work: Callable[[], object]) -> tuple[str, object]:
    try:
        return "result", work()
    except WhyscanError as error:
        return "error", str(error)
    except ConnectionError:
        raise
    except OSError as error:
        return "error", f"{error}. Mend that, and start it again."
    except Exception as error:
        traceback.print_exc()
        return "error", f"whyscan has failed ({type(error).__name__}). Please report what its terminal shows."
