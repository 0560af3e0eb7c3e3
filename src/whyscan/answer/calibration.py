"""Temperatures for an answerer's scores, from questions that were held out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whyscan.answer.description import Pair, Temperatures
from whyscan.answer.head import Head, Ranking, usual_temperatures
from whyscan.answer.method import AnswerMethod
from whyscan.arrays import Array
from whyscan.data.wording import answer_key
from whyscan.learn.calibration import fit_top_temperature, probabilities
from whyscan.learn.conformal import ceiling, threshold

HOPELESS = 0.05  # is added to a probability, so that the questions that no method gets near have little say
FEWEST_TO_SHARPEN = 20  # held-out questions of one topic. With fewer, it can only become less confident than the rest


@dataclass(frozen=True)
class Tried:
    """A training question, answered by a head that has seen nothing of its group."""

    row: int
    image: int
    truth: str
    head: Head
    """Without its weights."""
    ranking: Ranking
    blind: str

    @cached_property
    def place(self) -> int | None:
        """Of the true answer in the ranking."""
        number = self.head.experience.numbers.get(answer_key(self.truth))
        name = None if number is None else self.head.experience.answers[number]
        return self.ranking.answers.index(name) if name in self.ranking.answers else None


def calibrate(method: AnswerMethod, tried: Sequence[Tried]) -> tuple[Temperatures, float]:
    """Also returns the sum of the true answers' log-probabilities, by which methods compare."""
    usual, pairs, fit = usual_temperatures(method), {}, 0.0
    topics: dict[str, float] = {}
    for status, start in (("ok", usual.ok), ("unsure", usual.unsure)):
        found = {}
        for form, temperature in start:
            own = [
                one
                for one in tried
                if (one.ranking.standing.status, one.ranking.standing.closed) == (status, form == "closed")
            ]
            scores, right = _table(own)
            found[form] = fit_top_temperature(scores, right, temperature)
            rows = zip(probabilities(scores, found[form]), own, strict=True)
            fit += sum(np.log(HOPELESS + (0 if one.place is None else row[one.place])) for row, one in rows)
            topics |= _by_topic(own, found[form]) if status == "ok" else {}
        pairs[status] = Pair(**found)
    temperatures = Temperatures(ok=pairs["ok"], unsure=pairs["unsure"], topics=topics)
    return temperatures.model_copy(update=_thresholds(tried, temperatures)), fit


def _thresholds(tried: Sequence[Tried], temperatures: Temperatures) -> dict[str, object]:
    """From the questions that could be `ok`, and whose true answer was among the choices."""
    chances = defaultdict(list)
    for one in tried:
        if one.ranking.standing.status == "ok" and one.place is not None:
            head = replace(one.head, temperatures=temperatures)
            chances[answer_key(one.truth)].append(head.probabilities(one.ranking)[one.place])
    images = len({one.image for one in tried})
    found = {key: threshold(np.array(own), ceiling(images)) for key, own in chances.items()}
    return {"thresholds": found, "images": images}


def _by_topic(tried: Sequence[Tried], usual: float) -> dict[str, float]:
    """Otherwise a question that the images cannot answer would borrow the others' confidence."""
    by_topic = defaultdict(list)
    for one in tried:
        by_topic[one.ranking.standing.topic].append(one)
    found = {
        topic: fit_top_temperature(*_table(own), usual)
        for topic, own in by_topic.items()
        if len(own) >= FEWEST_TO_SHARPEN or sum(one.place != 0 for one in own) > 1
    }
    return {
        topic: temperature
        for topic, temperature in found.items()
        if temperature > usual or len(by_topic[topic]) >= FEWEST_TO_SHARPEN
    }


def _table(tried: Sequence[Tried]) -> tuple[Array, Array]:
    """A row of scores for each, and whether its best answer was right."""
    scores = np.full((len(tried), max((len(one.ranking.scores) for one in tried), default=1)), -np.inf)
    for row, one in zip(scores, tried, strict=True):
        row[: len(one.ranking.scores)] = one.ranking.scores
    return scores, np.array([one.place == 0 for one in tried], bool)
