"""Teaching one finding: which images to tick next, and how well it is seen so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from whyscan.api.desk.chosen import ChosenData
from whyscan.api.desk.ledger import KEYS, Key, Ledger
from whyscan.api.desk.pile import Pile
from whyscan.api.desk.workspace import Workspace
from whyscan.api.lessons import Lesson, Workshop
from whyscan.api.recipe import Recipe
from whyscan.api.surveying import Surveyed
from whyscan.api.training import check_each_class_is_read, ready_to_train
from whyscan.arrays import Array
from whyscan.data.annotations import can_be_a_concept
from whyscan.data.records import TRAIN, one_form
from whyscan.data.table import column_key
from whyscan.data.ticks import NO, YES, UnclearCellError, as_ticks
from whyscan.errors import WhyscanError
from whyscan.images.read import file_read
from whyscan.images.reading import Reading
from whyscan.images.series import Series
from whyscan.knowledge.detectors import Learnt, detector_logits, learn_detectors
from whyscan.knowledge.suggesting import most_useful_first
from whyscan.learn.examples import Examples
from whyscan.report.concepts import WHY
from whyscan.settings import DEFAULT_BACKBONE

MOST_LETTERS = 80


@dataclass
class Course:
    """Its images are the training split's, with the views that training takes, so its AUROC is training's too."""

    finding: str
    images: Pile
    patients_known: bool
    reading: Reading
    examples: Examples
    """With the ticks of the user's own table."""
    direction: Array
    ledger: Ledger
    keys: Sequence[Key]
    shown: set[int] = field(default_factory=set)
    _last: tuple[bytes, Learnt] | None = None

    def tick(self, number: int, present: bool | None) -> dict[str, Any]:
        """The tick that now counts. One in the user's own table can be overruled, but not taken back."""
        self.images.check(number)
        self.ledger.write(self.keys[number], self.finding, {True: YES, False: NO, None: ""}[present])
        return self._items([number], self._ticks())[0]

    def standing(self) -> dict[str, Any]:
        (detector,) = self._learnt(ticks := self._ticks()).detectors
        advice = WHY["few ticks" if detector.doubt == "no ticks" else detector.doubt]
        return {
            "finding": self.finding,
            **detector.model_dump(include={"present", "absent", "auroc", "doubt"}),
            "groups": [len(np.unique(self.examples.groups[ticks == side])) for side in (1, 0)],
            "advice": advice,
            "patients_known": self.patients_known,
            "table": str(self.ledger.file),
        }

    def suggest(self, most: int) -> list[dict[str, Any]]:
        """Images without a tick. Those that were passed over come again only when no others are left."""
        ticks, examples = self._ticks(), self.examples
        logits = detector_logits(self._learnt(ticks).weights, examples.whole)[:, 0]
        order = most_useful_first(logits, ticks, examples.labels, examples.groups).tolist()
        if self.shown.issuperset(order):
            self.shown.clear()
        numbers = [number for number in order if number not in self.shown][:most]
        self.shown.update(numbers)
        return self._items(numbers, ticks)

    def ticked(self) -> list[dict[str, Any]]:
        return self._items(np.flatnonzero(~np.isnan(ticks := self._ticks())).tolist(), ticks)

    def _items(self, numbers: list[int], ticks: Array) -> list[dict[str, Any]]:
        """Without the class or the detector's guess, which would sway the person who ticks."""
        return [{"number": n, "present": None if np.isnan(ticks[n]) else bool(ticks[n])} for n in numbers]

    def _ticks(self) -> Array:
        cells = self.ledger.cells(self.finding)
        try:
            saved = np.array(as_ticks(self.finding, [cells.get(key, "") for key in self.keys]), float)
        except UnclearCellError as error:
            raise WhyscanError(f"{self.ledger.file}, at {self.keys[error.place][0]}: {error.way_out}.") from error
        assert self.examples.ticks is not None
        return np.where(np.isnan(saved), self.examples.ticks[:, 0], saved)

    def _learnt(self, ticks: Array) -> Learnt:
        if not ((last := self._last) and last[0] == ticks.tobytes()):
            examples = replace(self.examples, ticks=ticks[:, None])
            self._last = last = ticks.tobytes(), learn_detectors(self.direction, examples, Recipe.seed)
        return last[1]


def check_finding(name: str) -> str:
    name = one_form(name)
    if not (name.isprintable() and any(map(str.isalpha, name)) and len(name) <= MOST_LETTERS):
        raise WhyscanError(f"Name the finding in up to {MOST_LETTERS} characters, such as 'pleural effusion'.")
    if not can_be_a_concept(name) or column_key(name) in map(column_key, KEYS):
        raise WhyscanError(f"In a table, '{name}' would be taken for a label or for record keeping. Use other words.")
    return name


def open_course(workspace: Workspace, data: ChosenData, finding: str) -> Course:
    dataset, runtime, ledger = data.read(workspace), workspace.runtime, data.ticks(workspace)
    if dataset.has_questions:
        raise WhyscanError(f"{dataset.place} holds questions, and findings are for classifiers. Choose other data.")
    recipe = Recipe(backbone=workspace.backbone or DEFAULT_BACKBONE, concepts=[finding], reading=data.reading)
    dataset, classes, _ = ready_to_train(dataset, recipe)
    images = Surveyed.of(dataset.split(TRAIN), recipe.reading, cache=runtime.cache, ray=runtime.ray)
    check_each_class_is_read(classes, images)
    lesson = Lesson.of(recipe, classes, images, Workshop(recipe.backbone, runtime))
    examples, reading = lesson.examples(), lesson.reading
    examples = replace(examples, features=replace(examples.features, textures=None))  # no detector reads them
    slices = [(isinstance(one, Series) and file_read(one, reading)) or one for one in images.sources]
    assert lesson.task.by_name is not None
    pile, known = Pile(images.sources), all(case.whose for case in images.cases)
    return Course(finding, pile, known, reading, examples, lesson.task.by_name[:1], ledger, [*map(ledger.key, slices)])
