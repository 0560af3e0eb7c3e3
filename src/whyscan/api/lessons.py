"""What a method learns from: a recipe and some labelled images, made into its task and its examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyscan.api.annotating import tick_matrix
from whyscan.api.informants import Informants
from whyscan.api.recent import Recent
from whyscan.api.recipe import VIEW_BUDGETS, Recipe
from whyscan.api.surveying import Surveyed
from whyscan.classify.method import Method, Task
from whyscan.data.records import class_numbers
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.features import Features
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.encoders.towers import BackboneTowers
from whyscan.images.reading import Reading
from whyscan.images.views import WHOLE, View
from whyscan.knowledge.detectors import name_directions
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples
from whyscan.settings import Runtime


class Workshop:
    """A backbone's encoders, which the fits of a comparison share. The last features that it made stay in memory."""

    def __init__(self, backbone: str, runtime: Runtime) -> None:
        self.backbone, self.runtime = Backbone.open(str(backbone)), runtime
        self.device = EngineChoice.make(runtime.device, runtime.precision).device
        self.text, self.towers = TextEncoder(self.backbone), BackboneTowers(self.backbone, self.device)
        self.informants: dict[Informants, Informants] = {}
        self._encoders: dict[Reading, ImageEncoder] = {}
        self._recent = Recent[Features](4)  # with either kind of crops, without, and to score

    def encoder(self, reading: Reading) -> ImageEncoder:
        if reading not in self._encoders:
            self._encoders = {reading: open_encoder(self.backbone, self.runtime, reading)}
        return self._encoders[reading]

    def encode(self, images: Surveyed, reading: Reading, views: Sequence[View]) -> Features:
        key = reading, *views, *(image.digest for image in images.seen)
        return self._recent.keep(key, self._recent.get(key) or self.encoder(reading).encode(images.sources, views))


@dataclass(frozen=True)
class Lesson:
    """Making one encodes no image."""

    method: Method
    task: Task
    informants: Informants
    images: Surveyed
    reading: Reading
    views: Sequence[View]
    workshop: Workshop

    @classmethod
    def of(cls, recipe: Recipe, classes: Sequence[str], images: Surveyed, workshop: Workshop) -> Lesson:
        method, listed = recipe.prepare(classes)
        concepts, informants = recipe.knowledge(method, listed, images.cases)
        informants = workshop.informants.setdefault(informants, informants)  # so that each model is loaded once
        scale = workshop.backbone.facts.logit_scale
        task = Task(tuple(classes), workshop.text, scale, concepts, recipe.modality, recipe.seed)
        task = replace(task, towers=workshop.towers, device=workshop.device)
        if concepts:
            task = replace(task, by_name=name_directions(concepts, recipe.modality, informants.seeker(task)))
        number = method.views_for(len(images.cases), VIEW_BUDGETS[recipe.preset])
        views = [View(view, method.flips, method.retakes) for view in range(number)]
        return cls(method, task, informants, images, images.common_reading(recipe.reading), views, workshop)

    @property
    def encoder(self) -> ImageEncoder:
        return self.workshop.encoder(self.reading)

    @property
    def job(self) -> Job:
        return Job(len(self.images.cases), len(self.views), len(self.task.classes), len(self.task.concepts))

    def examples(self) -> Examples:
        cases = self.images.cases
        return Examples(
            self.features(self.images, self.views),
            np.array(class_numbers((case.label for case in cases), self.task.classes, "The training set")),
            self.images.groups,
            tick_matrix(self.task.concepts, [case.concepts for case in cases]),
        )

    def features(self, images: Surveyed, views: Sequence[View] = WHOLE) -> Features:
        """With all that the method reads."""
        features = self.workshop.encode(images, self.reading, views)
        if self.method.reads_pixels:
            features = replace(features, pixels=self.encoder.pixels(images.sources, views))
        return self.informants.add_to(features, images.sources, self.workshop.text, self.workshop.runtime, self.reading)
