"""The interface of a classification method: a small head on the frozen encoder's features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, Field

from whyscan.arrays import Array, Weights
from whyscan.data.wording import without_each
from whyscan.encoders.features import Features
from whyscan.encoders.towers import Towers
from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.prompts import class_prompt
from whyscan.learn.cost import Job, Work
from whyscan.learn.examples import Examples
from whyscan.progress import track

FOLDS = 3
FEWEST_TO_VALIDATE = 3  # groups in each class. With fewer, nothing is chosen or calibrated on held-out scores
MOST_VIEWS = 8

type WordParts = list[tuple[str, Array]]
"""Each word, and what it adds to each class's score."""


@dataclass(frozen=True)
class Task:
    """What is to be told apart, and the backbone's text side."""

    classes: tuple[str, ...]
    encode_text: Callable[[Sequence[str]], Array]
    """Prompts to (prompts, size) features of unit length. It loads the text tower, so `score` should avoid it."""
    logit_scale: float
    concepts: tuple[Concept, ...] = ()
    modality: str | None = None
    seed: int = 0
    by_name: Array | None = None
    """(concepts, size): the direction in which each concept's prompts differ, under the model that seeks it."""
    taught: tuple[bool, ...] = ()
    """In training: for each concept, whether its detector was verified."""
    towers: Towers | None = None
    """For a method that learns through the backbone."""
    device: str = "cpu"
    """Where large products may run."""

    def class_features(self) -> Array:
        """(classes, size): the prompts that name each class alone."""
        return self.encode_text([class_prompt(name, self.modality) for name in self.classes])

    def present(self, features: Features) -> dict[int, str]:
        """The numbers and names of the concepts in one row."""
        found = () if features.concepts is None else np.flatnonzero(features.concepts[0]).tolist()
        return {number: self.concepts[number].name for number in found}

    def without_each_word(self, label: int, present: Sequence[str] = ()) -> tuple[list[str], Array]:
        """The words of a class's prompt, and the prompt's feature without each."""
        words = class_prompt(self.classes[label], self.modality, present).split()
        return words, self.encode_text(without_each(words))


@dataclass(frozen=True)
class Trained:
    weights: Weights
    held_out: Array | None
    """(rows, classes): each row's scores by a fit that never saw its group. None if there are too few groups."""
    chosen: dict[str, float | str] = field(default_factory=dict)
    """Settings that were chosen on the training data, for the model card."""
    reads_upper_layers: bool = True
    """If not, the encoder stops early for new images, whose `pooled` and last two `layers` are then NaN."""


@dataclass(frozen=True)
class Parts:
    """What one image's scores are made of. What they leave is its overall appearance."""

    concepts: Array
    """(concepts, classes): what each adds."""
    switches: Array
    """(concepts, classes): what each adds by being present, and not absent."""
    cases: Array
    """(training images, classes): what each adds. It has no rows for a method without cases."""
    likeness: Array
    """(training images,), from 0 to 1."""


class Method(BaseModel, ABC, frozen=True, extra="forbid", allow_inf_nan=False):
    """Subclass this, and write `fit` and `score`. Fields are settings, which `--option NAME=VALUE` reaches.

    A method keeps no state: all that it learns is in the arrays that `fit` returns, which go into the model folder.
    """

    views: int | None = Field(None, ge=1, le=64)
    """Rows for each training image: the whole picture, then seeded crops. By default, fewer for a larger set."""
    retakes: bool = False
    """Whether every third crop looks as if from another scanner. That misleads a linear head."""
    flips: bool = False
    """Mirror every other crop. Off by default, since left and right matter in a scan."""

    learns_from_labels: ClassVar[bool] = True
    """If not, common classes have no head start, and calibration takes none away."""
    reads_pixels: ClassVar[bool] = False
    """Whether `features.pixels` is to be filled."""

    @abstractmethod
    def fit(self, task: Task, examples: Examples) -> Weights:
        """Learn named arrays. The same task and examples give the same arrays."""

    @abstractmethod
    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        """(rows, classes): logits on any scale. Each row depends on that row's features alone."""

    def parts(self, weights: Weights, task: Task, features: Features) -> Parts:
        """For one row. By default, a concept that is present adds what the scores lose without it."""
        added = np.zeros((len(task.concepts), len(task.classes)))
        if self.reads_concepts() and features.concepts is not None and features.concepts.any():
            present = np.flatnonzero(features.concepts[0])
            without = features.concepts & (np.arange(len(added)) != np.append(-1, present)[:, None])
            scores = self.score(weights, task, replace(features[np.zeros(len(without), int)], concepts=without))
            added[present] = scores[0] - scores[1:]
        return Parts(added, added, np.empty((0, len(task.classes))), np.empty(0))

    def words(self, weights: Weights, task: Task, features: Features, label: int, parts: Parts) -> WordParts:
        """For one row and the prompt of one class. A method without prompts has none."""
        return []

    def around(self, weights: Weights, task: Task, features: Features) -> Callable[[Features], Array]:
        """`score`, for this image's heat map: hundreds of rows close to the first. A slow method takes a short cut."""
        return partial(self.score, weights, task)

    def work(self, job: Job) -> Work:
        """Of one fit and one prediction, to say beforehand how long they take."""
        return Work(products=job.rows * (job.classes + 100) * 300)

    def settings_tried(self) -> int:
        """The most that it chooses from, on held-out training images."""
        return 1

    def caveats(self, job: Job) -> list[str]:
        """What a comparison should say of it, each to follow its name."""
        return []

    def reads_concepts(self) -> bool:
        """Whether `features.concepts` and `features.caption` are to be filled."""
        return False

    def needs_captions(self, weights: Weights | None) -> bool:
        """Before training, or with what was learnt. Captions are slow, so none is asked for in vain."""
        return self.reads_concepts()

    def prepared(self, weights: Weights) -> Weights:
        """What was learnt, in the form in which it scores fastest. That is worked out once, and not saved."""
        return weights

    def views_for(self, images: int, budget: int) -> int:
        """As many as fit a budget of rows, and at least one crop: without it, a head learns how images are framed."""
        return self.views or min(MOST_VIEWS, max(2, budget // images))

    def train(self, task: Task, examples: Examples) -> Trained:
        """Fit, and score each image out of fold for calibration. Override this where there is a closed form."""
        validated = examples.fewest_groups >= FEWEST_TO_VALIDATE
        return Trained(self.fit(task, examples), self.held_out(task, examples) if validated else None)

    def held_out(self, task: Task, examples: Examples) -> Array:
        """(rows, classes): each row's scores by a fit without its group."""
        scores = np.empty((len(examples.features), len(task.classes)))
        for kept, out in track(examples.folds(FOLDS, task.seed), "Calibrating", FOLDS):
            rows = examples.for_rows(out)
            scores[rows] = self.score(self.fit(task, examples[kept]), task, examples.features[rows])
        return scores
