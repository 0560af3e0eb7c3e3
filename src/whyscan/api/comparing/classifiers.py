"""Comparing classifiers. A fit gives the verdicts that `train` and `evaluate` would."""

import time
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module

import numpy as np

from whyscan.api.comparing.contest import Contest
from whyscan.api.comparing.entrants import Entrant
from whyscan.api.comparing.memory import key_of
from whyscan.api.comparing.trials import Run, Trial
from whyscan.api.lessons import Lesson, Workshop
from whyscan.api.recipe import Recipe
from whyscan.api.training import check_each_class_is_read, ready_to_train
from whyscan.classify.head import Head, needs_offsets
from whyscan.classify.method import FOLDS, Method
from whyscan.classify.registry import METHODS, MethodChoice, method_class
from whyscan.data.records import Dataset, class_numbers
from whyscan.encoders.download import stamp
from whyscan.evaluate.comparison import Result
from whyscan.images.read import Source
from whyscan.images.views import WHOLE, View
from whyscan.knowledge.modalities import built_in
from whyscan.learn.cost import Passes
from whyscan.settings import Runtime


class Classifiers(Contest):
    def __init__(self, dataset: Dataset, recipe: Recipe, runtime: Runtime) -> None:
        self.recipe = replace(recipe, options={})
        dataset, self.classes, _ = ready_to_train(dataset, self.recipe)
        super().__init__(dataset, recipe.reading, runtime)

    @property
    def usual_methods(self) -> Sequence[str]:
        return list(METHODS)

    def kind_of(self, method: MethodChoice) -> type[Method]:
        return method_class(method)

    def check(self, entrant: Entrant) -> None:
        replace(self.recipe, method=entrant.method, options=entrant.options).prepare(self.classes)

    def run(self, entrant: Entrant, trial: Trial) -> Run:
        lesson, workshop = self._lesson(entrant, trial), self._workshop
        method, informants, facts = lesson.method, lesson.informants, workshop.backbone.facts
        settings = [method.model_dump(mode="json"), lesson.views, lesson.reading, self.classes, self.recipe.modality]
        knowledge: list[object] = [lesson.task.concepts, informants.concept_model and informants.domain.used]
        knowledge += [informants.captions and informants.captioner_used(self.runtime)]
        engine = [lesson.encoder.key, stamp(workshop.backbone.folder)]
        work = method.work(lesson.job)
        calibrated = needs_offsets(method, [case.label for case in lesson.images.cases])
        fits = 1 + FOLDS * (calibrated and type(method).train is Method.train)
        predicted = len(trial.scored) + calibrated * lesson.job.rows
        seconds = fits * work.fit_seconds(facts, workshop.device)
        unread = not method.reads_concepts() and self._has_knowledge
        return Run(
            key_of(type(method), [settings, knowledge, engine, self.data_of(trial)]),
            seconds + predicted * work.predicted.seconds(facts, workshop.device),
            partial(self._result, lesson, trial),
            method.settings_tried(),
            len(lesson.views),
            [*method.caveats(lesson.job), *["reads no concepts or captions"] * unread],
            through_backbone=work.learnt != Passes(),
        )

    def encoding_seconds(self, runs: Sequence[tuple[Entrant, Trial]]) -> float:
        wanted: dict[Source, set[View]] = defaultdict(set)
        for entrant, trial in runs:
            lesson = self._lesson(entrant, trial)
            for images, views in ((lesson.images, lesson.views), (self.images(trial.scored), WHOLE)):
                for source in images.sources:
                    wanted[source].update(views)
        return lesson.encoder.seconds_for((source, list(views)) for source, views in wanted.items())

    def _lesson(self, entrant: Entrant, trial: Trial) -> Lesson:
        check_each_class_is_read(self.classes, images := self.images(trial.training))
        recipe = replace(self.recipe, method=entrant.method, options=entrant.options, seed=trial.seed)
        if not recipe.prepare(self.classes)[0].reads_concepts():
            recipe = replace(recipe, concepts=None, annotations=None, concept_model=None, captions=None)
        return Lesson.of(recipe, self.classes, images, self._workshop)

    def _result(self, lesson: Lesson, trial: Trial) -> Result:
        scored = self.images(trial.scored)
        examples, features = deepcopy((lesson.examples(), lesson.features(scored)))  # a method may write to them
        # Or the first method would pay for these.
        lesson.task.class_features()
        for library in ("torch", "scipy.optimize", "sklearn.linear_model"):
            import_module(library)
        start = time.perf_counter()
        head = Head.train(lesson.method, lesson.task, examples, verdicts_only=True)
        fitted = time.perf_counter()
        verdicts = head.logits(head.with_concepts(features)).argmax(axis=1)
        done, right = time.perf_counter(), np.zeros(len(trial.scored), bool)
        right[scored.places] = verdicts == class_numbers((case.label for case in scored.cases), self.classes, "")
        return Result(right=right.tolist(), fit_seconds=fitted - start, predict_seconds=done - fitted)

    @cached_property
    def _workshop(self) -> Workshop:
        return Workshop(self.recipe.backbone, self.runtime)

    @cached_property
    def _has_knowledge(self) -> bool:
        given = self.recipe.concepts or self.recipe.captions or built_in(self.recipe.modality)
        return bool(given or any(case.concepts for case in self.dataset.cases))
