"""Long work, one job at a time, with its progress and its result."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from whyscan.api.desk.worker import Worker
from whyscan.errors import BusyError, MissingError, WhyscanError

KEPT_OF_A_KIND = 2
MOST_MESSAGES = 100

type Kind = Literal["check", "train", "triage", "teach"]
type Run = Callable[[Callable[[], Any]], Any]
"""Calls a function in the worker. It must survive pickling, as must its result."""


@dataclass
class Job:
    kind: Kind
    request: dict[str, Any]
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: tuple[str, int, int | None] = ("Starting", 0, None)
    messages: list[str] = field(default_factory=list)
    error: str | None = None
    result: Any = None
    cancelled: bool = False

    def as_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("id", "kind", "request", "state", "messages", "error")}
        return plain | dict(zip(("doing", "done", "total"), self.progress, strict=True))


class Jobs:
    def __init__(self, readable: Sequence[Path]) -> None:
        self._readable, self._lock = readable, threading.Lock()
        self._worker: Worker | None = None
        self._thread: threading.Thread | None = None
        self.all: list[Job] = []
        """The last few of each kind, the oldest first."""

    def start(self, kind: Kind, request: dict[str, Any], plan: Callable[[Run], object]) -> Job:
        """`plan` runs in a thread, and hands what is long to the worker."""
        with self._lock:
            if self.all and self.all[-1].state == "running":
                raise BusyError(f"Another job ({self.all[-1].kind}) is running. Wait for it, or cancel it.")
            done = [job for job in self.all if job.kind == kind and job.state == "done"]
            kept = {job.id for job in done[1 - KEPT_OF_A_KIND :]}
            self.all = [*(job for job in self.all if job.kind != kind or job.id in kept), job := Job(kind, request)]
            if not (self._worker and self._worker.alive):
                self._worker = Worker(self._readable)
            self._thread = threading.Thread(target=_follow, args=(job, self._worker, plan), daemon=True)
            self._thread.start()
            return job

    def hand_over(self, kind: Kind, request: dict[str, Any], work: Callable[[], object]) -> Job:
        """A job that the worker does in one piece."""
        return self.start(kind, request, lambda run: run(work))

    def get(self, id: str) -> Job:
        for job in self.all:
            if job.id == id:
                return job
        raise MissingError("That job is no longer here. Start it again: your ticks and labels are saved.")

    def result(self, id: str, kind: Kind) -> Any:
        if (job := self.get(id)).kind != kind or job.state != "done":
            raise MissingError(f"That is a {job.kind} job, and it is {job.state}. Give a {kind} job that is done.")
        return job.result

    def cancel(self, job: Job) -> None:
        with self._lock:
            if job.state == "running":
                job.cancelled = True
                self.close()

    def close(self) -> None:
        if self._worker and self._thread:
            self._worker.stop()
            self._thread.join()


def _follow(job: Job, worker: Worker, plan: Callable[[Run], object]) -> None:
    def run(work: Callable[[], Any]) -> Any:
        for kind, news in worker.run(work):
            if kind == "progress":
                job.progress = ("Working", 0, None) if news[1] == news[2] else news
            elif kind == "message":
                job.messages = [*job.messages, news][:MOST_MESSAGES]
            elif kind == "error":
                raise WhyscanError(news)
        return news

    try:
        job.result, job.state = plan(run), "done"
    except (WhyscanError, OSError) as error:
        job.error = None if job.cancelled else str(error)
    finally:
        if job.state == "running":
            job.state = "cancelled" if job.cancelled else "failed"
