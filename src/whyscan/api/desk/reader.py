"""One image at a time. Nothing of it goes to disk, and no pixel stays in memory."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PIL import Image

from whyscan.api.explaining import corrections, explain_look
from whyscan.api.explanation import Explanation
from whyscan.api.model import Model, record_of
from whyscan.api.recent import Recent
from whyscan.arrays import Array
from whyscan.data.wording import check_question
from whyscan.encoders.features import Features
from whyscan.encoders.look import Look, Sight
from whyscan.errors import WhyscanError
from whyscan.images.read import Source, fetch
from whyscan.images.reading import Reading
from whyscan.parallel import cores
from whyscan.settings import Runtime

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel

MOST_REMEMBERED = 8  # images' features, so that a flipped finding or a second question encodes nothing

type Either = Model | AnswerModel


class Reader:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._find = replace(runtime, cache=False, ray=None), runtime.cache
        self._turns = threading.Semaphore(cores())
        self._recent = Recent[tuple[Features, Array]](MOST_REMEMBERED)

    def predict(self, model: Model, name: str, image: Source, reading: Reading) -> dict[str, Any]:
        """One item of `predict --json`."""
        with self._turns:
            (answer,) = model.answers([image], self._runtime, reading)
        return record_of(model.description, name, answer)

    def ask(self, model: AnswerModel, image: Source, question: str, reading: Reading) -> dict[str, Any]:
        with self._turns, model.lock:
            return model.replies([image], [check_question(question)], self._runtime, reading)[0].as_json()

    def explain(
        self, model: Either, image: Source, reading: Reading, question: str | None, given: Mapping[str, bool]
    ) -> Explanation:
        if isinstance(model, Model):
            if question:
                raise WhyscanError("This model is a classifier, and answers no questions. Choose an answerer.")
            corrections(model.description, given)  # to refuse a mistake before any encoding
            with self._turns:
                look = self._look(model, image, reading)
                assert isinstance(look, Look)
                with model.lock:
                    return explain_look(model, look, given, find=self._find)
        if given:
            raise WhyscanError("This model is an answerer, and has no findings to set. Leave them out.")
        from whyscan.api.answer_explaining import explain_sight

        question = check_question(question or "")
        with self._turns, model.lock:
            return explain_sight(model, self._look(model, image, reading), question, find=self._find)

    def warm_up(self, model: Either) -> None:
        """Loads its engine, or builds it."""
        blank, reading = Image.new("RGB", (64, 64)), model.description.reading
        if isinstance(model, Model):
            self.predict(model, "", blank, reading)
        else:
            self.ask(model, blank, "What is this?", reading)

    def _look(self, model: Either, image: Source, reading: Reading) -> Sight:
        content = fetch(image, reading)
        key = content.key, model.description.model_dump_json()
        if known := self._recent.get(key):
            return Look(**vars(Sight.of(content, model.description.preprocessing)), features=known[0], patches=known[1])
        if isinstance(look := model.look(image, self._runtime, reading), Look) and look.features.pixels is None:
            self._recent.keep(key, (look.features, look.patches))
        return look
