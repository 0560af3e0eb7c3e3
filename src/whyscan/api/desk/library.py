"""The models that a server offers: those that it was given, and those that were trained on its page."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from whyscan.api.model import Model
from whyscan.api.models import is_answerer, open_model
from whyscan.errors import MissingError, WhyscanError, some
from whyscan.fence import inside
from whyscan.model_folder import DESCRIPTION

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel

MODEL, REPORT = "model", "report.html"  # in the folder of one training
MOST_LOADED = 3

type Task = Literal["classifier", "answerer"]


@dataclass(frozen=True)
class Shelved:
    """All that it takes to open a model."""

    folder: Path
    method: str | None = None
    backbone: str | None = None
    concept_model: str | None = None
    captions: str | None = None

    def open(self) -> Model | AnswerModel:
        return open_model(**vars(self))


class Library:
    def __init__(self, given: Sequence[Shelved], folder: Path) -> None:
        """Those that are `given` are opened at once, and stay as they were then."""
        self._folder, self._lock = folder, threading.Lock()
        self._given: dict[str, Shelved] = {}
        for model in given:
            name = model.folder.resolve().name
            names = (name if number == 1 else f"{name} ({number})" for number in count(1))
            self._given[next(name for name in names if name not in self._given)] = model
        self._pinned = {name: model.open() for name, model in self._given.items()}
        self._open = lru_cache(MOST_LOADED)(lambda model, stamp: model.open())

    def listed(self) -> list[dict[str, Any]]:
        """Those that were given, and then the newest first."""
        tasks = {name: _task(model) for name, model in self._pinned.items()}
        for name, model in self._trained().items():
            with suppress(OSError, ValueError, AttributeError):
                asked = is_answerer(json.loads((model.folder / DESCRIPTION).read_bytes()))
                tasks[name] = "answerer" if asked else "classifier"
        return [{"name": name, "task": task} for name, task in tasks.items()]

    def choose(self, name: str | None, task: Task | None) -> str:
        """Without a name: the first that was given, or else the only one. A new training must not change that."""
        if name:
            return name
        if given := [name for name, model in self._pinned.items() if task in (None, _task(model))]:
            return given[0]
        names = [one["name"] for one in self.listed() if task in (None, one["task"])]
        if not names:
            raise MissingError(f"There is no {task or 'model'} yet. Train one, or give one to `whyscan serve`.")
        if len(names) > 1:
            raise WhyscanError(f"There are several models. Choose with `model` from: {some(names)}.")
        return names[0]

    def shelved(self, name: str) -> Shelved:
        if found := self._given.get(name) or self._trained().get(name):
            return found
        names = some(one["name"] for one in self.listed()) or "none"
        raise MissingError(f"There is no model called {name}. There are: {names}.")

    def model(self, name: str, task: Task | None = None) -> Model | AnswerModel:
        if (model := self._pinned.get(name)) is None:
            with self._lock:
                model = self._open(found := self.shelved(name), (found.folder / DESCRIPTION).stat().st_mtime_ns)
        if task not in (None, _task(model)):
            raise WhyscanError(f"{name} is no {task}. Choose another model.")
        return model

    def report(self, name: str) -> Path:
        if name in self._given or not (file := self.shelved(name).folder.with_name(REPORT)).is_file():
            raise MissingError(f"{name} has no report here. `whyscan evaluate` makes one, with --report.")
        return inside(file)

    def _trained(self) -> dict[str, Shelved]:
        files = [file for file in self._folder.glob(f"[!.]*/{MODEL}/{DESCRIPTION}") if not file.parent.is_symlink()]
        files.sort(key=lambda file: -file.stat().st_mtime_ns)
        return {file.parts[-3]: Shelved(file.parent) for file in files if file.parts[-3] not in self._given}


def _task(model: object) -> Task:
    return "classifier" if isinstance(model, Model) else "answerer"
