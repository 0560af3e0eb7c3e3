"""A method with what it has learnt: encoded questions in, answers with calibrated probabilities out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from whyscan.answer.description import Pair, Temperatures
from whyscan.answer.experience import Choices, Experience, Standing
from whyscan.answer.kernel import Cases, Support, fit_cases
from whyscan.answer.lapa_cases import CaseScorer
from whyscan.answer.method import AnswerMethod, Scorer, Task
from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights
from whyscan.data.wording import answer_key
from whyscan.errors import WhyscanError
from whyscan.learn.calibration import probabilities
from whyscan.learn.conformal import FEWEST_FOR_OK, Reason, ceiling
from whyscan.learn.familiarity import distances_to_kept, fit_familiarity, is_near, is_near_one_of

ROWS_AT_ONCE = 256
MOST_RANKED = 200  # choices. Those below hold next to no probability
BLIND_PENALTY = 0.3
DOUBT = 8  # times the usual temperature, for a question that training hardly asked

_key = lru_cache(16384)(answer_key)


@dataclass(frozen=True)
class Ranking:
    """One question's choices, the best first."""

    answers: Sequence[str]
    scores: Array
    """For an open question, or a single choice, there is one more, for an answer that is none of these."""
    number: int
    """Of the best among the known answers, or -1."""
    rival: int
    """The same of the second best."""
    standing: Standing
    support: Sequence[Support] = ()
    strange: Reason | None = None
    """Whether the image is unfamiliar, as such or for this question."""

    @property
    def familiar(self) -> bool:
        """Whether the question is."""
        return self.standing.status != "unfamiliar"


@dataclass(frozen=True)
class Head:
    method: AnswerMethod
    experience: Experience
    weights: Weights
    device: str
    temperatures: Temperatures | None = None
    """None if there were too few images to calibrate on."""
    familiarity: Weights = field(default_factory=dict)

    @classmethod
    def fit(cls, method: AnswerMethod, task: Task, questions: Questions, answers: Sequence[str]) -> Head:
        experience = Experience.of(questions, answers)
        weights = method.fit(task, questions, experience.labels, experience.answers)
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise WhyscanError("Training gave values that are not numbers. Give a lower --option rate=R.")
        return cls(method, experience, weights, task.device)

    def knowing(self, questions: Questions, groups: Array, seed: int) -> Head:
        """Able to tell unfamiliar images. `groups` is for each of the training `questions`."""
        of_images = groups[np.unique(questions.image, return_index=True)[1]]
        return replace(self, familiarity=fit_familiarity(self.scorer.features(questions), of_images, seed))

    def rank(self, questions: Questions, *, support: bool = False) -> list[Ranking]:
        found = []
        for part in _parts(questions):
            rankings = self._ranked(part, self.scorer(part), self.method.unsupported)
            if support and isinstance(self.scorer, CaseScorer):
                cases = self.scorer.support(part, np.array([r.number if r.familiar else -1 for r in rankings]))
                rankings = [replace(ranking, support=own) for ranking, own in zip(rankings, cases, strict=True)]
            if self.familiarity:
                distances = distances_to_kept(self.familiarity, self.scorer.features(part))[part.image]
                rankings = list(map(self._with_strangeness, rankings, distances, strict=True))
            found += rankings
        return found

    def blind(self, questions: Questions) -> list[str]:
        """The answers of a model that is trained and run without the images."""
        known, nothing = self.experience, np.zeros((1, 1))
        unseen = np.zeros(len(known.labels), int)
        cases = Cases(fit_cases(known.vectors, nothing, known.sentence, unseen, known.labels, BLIND_PENALTY))
        answers = []
        for part in _parts(questions):
            scores = cases.scores(cases.place(part.sentences.vectors, nothing, part.sentence, 0 * part.image))
            answers += [ranking.answers[0] for ranking in self._ranked(part, scores, 0)]
        return answers

    def probabilities(self, ranking: Ranking) -> Array:
        """Nothing is known about an unfamiliar question, so its choices are equally likely."""
        if not ranking.familiar:
            return np.full(len(ranking.scores), 1 / max(2, len(ranking.scores)))
        return probabilities(ranking.scores, self.temperature(ranking))

    def temperature(self, ranking: Ranking) -> float:
        temperatures, standing = self.temperatures or usual_temperatures(self.method), ranking.standing
        pair = temperatures.ok if standing.status == "ok" else temperatures.unsure
        usual = pair.closed if standing.closed else pair.open
        return temperatures.topics.get(standing.topic, usual) if standing.status == "ok" else usual

    def candidates(self, ranking: Ranking) -> list[str]:
        """The conformal set."""
        if not ranking.familiar:
            return []
        known = self.temperatures or usual_temperatures(self.method)
        chances = zip(ranking.answers, self.probabilities(ranking), strict=False)
        return [
            answer for answer, chance in chances if chance >= known.thresholds.get(_key(answer), ceiling(known.images))
        ]

    def reason(self, ranking: Ranking) -> Reason | None:
        """Why the status is not `ok`."""
        if not ranking.familiar:
            return "unfamiliar question"
        if ranking.strange:
            return ranking.strange
        if ranking.standing.status == "unsure":
            return "rare question"
        if self.temperatures is None or self.temperatures.images < FEWEST_FOR_OK:
            return "few images"
        alone = self.candidates(ranking) == [ranking.answers[0]]
        return None if alone and self.probabilities(ranking)[1:].sum() < ceiling(self.temperatures.images) else "rivals"

    @cached_property
    def scorer(self) -> Scorer:
        return self.method.scorer(self.weights, self.device)

    def _with_strangeness(self, ranking: Ranking, distances: Array) -> Ranking:
        """Asked whether the lungs of a head scan are healthy, it would answer as for the likest chest."""
        if not is_near(self.familiarity, distances[None])[0]:
            return replace(ranking, strange="unfamiliar image")
        usual = is_near_one_of(self.familiarity, distances, self.experience.images_asked(ranking.standing.topic))
        return ranking if usual else replace(ranking, strange="unfamiliar pair")

    def _ranked(self, questions: Questions, scores: Array, unsupported: float) -> list[Ranking]:
        choices = list(
            map(self.experience.choices, questions.sentences.texts, questions.sentences.vectors, strict=True)
        )
        rows = zip(questions.sentence, scores, strict=True)
        return [self._ranking(choices[index], row, unsupported) for index, row in rows]

    def _ranking(self, choices: Choices, scores: Array, unsupported: float) -> Ranking:
        if isinstance(choices.known, np.ndarray):
            numbers = choices.known
        else:
            numbers = np.array([named[scores[named].argmax()] for named in choices.known], int)
        values = np.append(scores[numbers], np.full(len(choices.unknown), unsupported))
        order = np.argsort(-values, kind="stable")[:MOST_RANKED]
        names = self.experience.answers
        answers = [names[numbers[i]] if i < len(numbers) else choices.unknown[i - len(numbers)] for i in order]
        best, rival = [*(int(numbers[i]) if i < len(numbers) else -1 for i in order[:2]), -1][:2]
        standing = choices.standing if best >= 0 else replace(choices.standing, status="unfamiliar")
        ranked = np.append(values[order], [] if standing.closed and len(order) > 1 else min(unsupported, values.max()))
        return Ranking(answers, ranked, best, rival, standing)


def usual_temperatures(method: AnswerMethod) -> Temperatures:
    """Before any question is held out."""
    usual, doubting = method.temperature, DOUBT * method.temperature
    return Temperatures(ok=Pair(closed=usual, open=usual), unsure=Pair(closed=doubting, open=doubting))


def _parts(questions: Questions) -> Iterator[Questions]:
    return (questions[start : start + ROWS_AT_ONCE] for start in range(0, len(questions), ROWS_AT_ONCE))
