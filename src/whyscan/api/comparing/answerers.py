"""Comparing answerers. A fit gives the answers that `train` and `evaluate` would."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from whyscan.answer.holding_out import fits_for
from whyscan.answer.method import AnswerMethod
from whyscan.answer.registry import METHODS, make_method
from whyscan.api.answer_fitting import AnswerRecipe, fit_answerer, open_backbone
from whyscan.api.answer_scoring import answered
from whyscan.api.comparing.contest import Contest
from whyscan.api.comparing.entrants import Entrant
from whyscan.api.comparing.memory import key_of
from whyscan.api.comparing.trials import Run, Trial
from whyscan.api.surveying import SurveyedQuestions
from whyscan.classify.registry import MethodChoice
from whyscan.data.records import TRAIN, Dataset
from whyscan.encoders.download import TEXT, locate, stamp
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.summaries import Regions
from whyscan.evaluate.comparison import Result
from whyscan.images.views import WHOLE
from whyscan.learn.cost import product_seconds
from whyscan.settings import Runtime


class Answerers(Contest):
    def __init__(self, dataset: Dataset, recipe: AnswerRecipe, runtime: Runtime) -> None:
        super().__init__(dataset, recipe.reading, runtime)
        self.recipe = replace(recipe, graph=recipe.graph or dataset.graph)

    @property
    def usual_methods(self) -> Sequence[str]:
        return ["lapa"] if self.recipe.preset == "paper" else list(METHODS)

    def kind_of(self, method: MethodChoice) -> type[AnswerMethod]:
        return type(self._method(Entrant("", method, {})))

    def check(self, entrant: Entrant) -> None:
        self._recipe(entrant, self.recipe.seed).prepare(self.dataset.split(TRAIN), self.dataset.place)

    def run(self, entrant: Entrant, trial: Trial) -> Run:
        recipe = self._recipe(entrant, trial.seed)
        method, graph = recipe.prepare(asked := self.read(trial.training).cases, "A sample")
        choice = EngineChoice.make(self.runtime.device, self.runtime.precision)
        folders = [open_backbone(recipe.backbone, method)[1]]
        folders += [locate(name, kind=TEXT)[0] for name in (method.text_encoder, method.sentence_encoder)]
        settings = [method.model_dump(mode="json"), self.reading, graph.nodes, graph.edges.tolist(), choice.key]
        multiplications = fits_for(method, len(asked)) * method.multiplications(len(asked))
        return Run(
            key_of(type(method), [settings, [*map(stamp, folders)], self.data_of(trial)]),
            product_seconds(multiplications, choice.device if method.fine_tunes else "cpu"),
            partial(self._result, entrant, trial),
            len(method.variants()),
        )

    def encoding_seconds(self, runs: Sequence[tuple[Entrant, Trial]]) -> float:
        parts = (cases for _, trial in runs for cases in (trial.training, trial.scored))
        sources = {source for cases in parts for source in self.images(cases).sources}
        encoder = self._encoder(*runs[0])
        return encoder.seconds_for((source, WHOLE) for source in sources) if encoder else 0

    def _method(self, entrant: Entrant) -> AnswerMethod:
        return make_method(str(entrant.method), self.recipe.preset, entrant.options)

    def _recipe(self, entrant: Entrant, seed: int) -> AnswerRecipe:
        """Where there is nothing to choose, holding out questions would change no answer."""
        method = self._method(entrant)
        quick = {"folds": 0} if len(method.variants()) == 1 and not method.fine_tunes else {}
        return replace(self.recipe, method=str(entrant.method), options={**quick, **entrant.options}, seed=seed)

    def _encoder(self, entrant: Entrant, trial: Trial) -> ImageEncoder | None:
        backbone = open_backbone(self.recipe.backbone, self._method(entrant))[0]
        reading = self.images(trial.training).common_reading(self.reading)
        return open_encoder(backbone, self.runtime, reading, Regions(backbone.facts)) if backbone else None

    def _result(self, entrant: Entrant, trial: Trial) -> Result:
        asked = self.read(trial.training)
        assert isinstance(asked, SurveyedQuestions)
        if self.runtime.cache and (encoder := self._encoder(entrant, trial)):  # or the first method would pay for it
            deque(encoder.stream([*asked.images.sources, *self.images(trial.scored).sources]), 0)
        start = time.perf_counter()
        fitted = fit_answerer(self._recipe(entrant, trial.seed), asked, self.runtime, verdicts_only=True)
        middle = time.perf_counter()
        rows, _ = answered(fitted.model, trial.scored, self.runtime)
        fitted.drop_checkpoints()
        return Result(
            right=[row.is_right(row.reply.answer) for row in rows],
            blind=[row.is_right(row.blind) for row in rows],
            fit_seconds=middle - start,
            predict_seconds=time.perf_counter() - middle,
        )
