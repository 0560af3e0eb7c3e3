"""Questions about images, as a scikit-learn estimator."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from whyscan.answer.reply import Reply
from whyscan.api.answer_explaining import explain_answer
from whyscan.api.answer_fitting import AnswerRecipe, fit_answerer
from whyscan.api.answer_model import AnswerModel
from whyscan.api.arguments import as_answers, as_pairs, as_patients
from whyscan.api.explanation import Explanation
from whyscan.api.surveying import SurveyedQuestions
from whyscan.arrays import Array
from whyscan.data.patients import with_patients
from whyscan.data.records import Asked, Case
from whyscan.data.wording import answer_key, check_question
from whyscan.errors import UnreadableImageError
from whyscan.images.read import Source, name_of
from whyscan.images.reading import AS_SAVED, WindowChoice
from whyscan.settings import Device, Precision, Preset, Runtime


class Answerer(BaseEstimator):
    """Answers questions about images, each given as a path, a file's bytes, a PIL image or an array.

    The settings are those of `whyscan train`. `method` and `backbone` are the preset's unless they are given, `graph`
    is a table of edges or SLAKE's KG folder, and `options` holds the method's own settings.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        backbone: str | None = None,
        graph: str | os.PathLike[str] | None = None,
        preset: Preset = "default",
        options: Mapping[str, Any] | None = None,
        seed: int = 0,
        series: str | None = None,
        slice: int | None = None,
        window: WindowChoice = None,
        device: Device = "auto",
        precision: Precision = "auto",
        cache: bool = True,
        ray: str | None = None,
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.graph = graph
        self.preset = preset
        self.options = options
        self.seed = seed
        self.series = series
        self.slice = slice
        self.window = window
        self.device = device
        self.precision = precision
        self.cache = cache
        self.ray = ray

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`X` holds (image, question) pairs. `groups` names each pair's patient. By default, DICOM's PatientID."""
        sources, texts = as_pairs(X)
        rows = zip(sources, texts, as_answers(y, len(texts)), as_patients(groups, len(texts)), strict=True)
        cases = [Case(source, answer, patient=patient, asked=Asked(text)) for source, text, answer, patient in rows]
        reading, graph = AS_SAVED.but(self.series, self.slice, self.window), Path(self.graph) if self.graph else None
        recipe = AnswerRecipe(self.method, self.options or {}, self.backbone, self.preset, graph, self.seed, reading)
        recipe.prepare(cases, "`y`")
        asked = SurveyedQuestions.of(with_patients(cases) if groups is None else cases, reading, cache=self.cache)
        if asked.images.unreadable:
            raise asked.images.unreadable[0]
        fitted = fit_answerer(recipe, asked, self._runtime)
        fitted.drop_checkpoints()
        return self._holding(fitted.model)

    def ask(self, image: Source, question: str) -> Reply:
        """Look at its `status` before its `answer`."""
        return self.ask_all([(image, check_question(question))])[0]

    def ask_all(self, X: Any) -> list[Reply]:
        """For (image, question) pairs. An unreadable image is an error."""
        check_is_fitted(self)
        sources, texts = as_pairs(X)
        replies = self.model_.replies(sources, texts, self._runtime)
        for source, reply in zip(sources, replies, strict=True):
            if reply.error:
                raise UnreadableImageError(name_of(source), reply.error)
        return replies

    def explain(self, image: Source, question: str) -> Explanation:
        """Why it answers as it does. In a notebook, the result shows itself."""
        check_is_fitted(self)
        return explain_answer(self.model_, image, check_question(question), self._runtime)

    def predict(self, X: Any) -> Array:
        """The answers alone, whatever their status."""
        return np.array([reply.answer for reply in self.ask_all(X)], object)

    def score(self, X: Any, y: Any) -> float:
        """The accuracy, with answers matched as `whyscan evaluate` matches them."""
        given, known = list(map(answer_key, self.predict(X))), self.model_.head.experience.numbers
        truth = map(answer_key, as_answers(y, len(given)))
        return float(np.mean([key == right and key in known for key, right in zip(given, truth, strict=True)]))

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a model folder. `force` replaces an older model, and nothing else."""
        check_is_fitted(self)
        self.model_.save(Path(folder), force=force)

    @property
    def _runtime(self) -> Runtime:
        return Runtime(self.device, self.precision, self.cache, self.ray)

    def _holding(self, model: AnswerModel) -> Self:
        self.model_ = model
        self.answers_: Array = np.array(model.description.answers, object)
        return self
