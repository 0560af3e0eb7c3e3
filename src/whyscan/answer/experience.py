"""What a model was asked in training, and so which answers a new question may get and whether it is familiar."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from whyscan.answer.familiarity import NEIGHBOURS, is_familiar, topic_of
from whyscan.answer.forms import YES_NO, Form, Option, form_of
from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights, from_text, to_text
from whyscan.data.records import one_form
from whyscan.data.wording import answer_key

FEWEST_TO_KNOW = 5  # images that training asked a question about. With fewer, the score is mostly other questions'
FEWEST_FOR_A_HABIT = 3  # images for which it gave an answer that the question's form does not offer


@dataclass(frozen=True)
class Standing:
    """How a wording relates to training."""

    status: Literal["ok", "unsure", "unfamiliar"]
    closed: bool
    topic: str
    nearest: int
    """The training wording that is most like it."""


@dataclass(frozen=True)
class Choices:
    """What one wording may be answered with."""

    standing: Standing
    known: Sequence[Array] | Array
    """For each choice, the known answers that name it. For an open question, one array of them."""
    unknown: Sequence[str] = ()
    """Its options that were never an answer in training."""


@dataclass(frozen=True)
class Experience:
    answers: Sequence[str]
    """The commonest first, each in its commonest spelling."""
    texts: Sequence[str]
    vectors: Array
    digests: Sequence[str]
    sentence: Array
    """For each training row. So are `image` and `labels`."""
    image: Array
    labels: Array

    @classmethod
    def of(cls, questions: Questions, answers: Sequence[str]) -> Experience:
        """From training rows alone: a test answer never enters the vocabulary."""
        keys = [answer_key(answer) for answer in answers]
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for key, answer in zip(keys, answers, strict=True):
            spellings[key][key if key in ("yes", "no") and len(answer) > 1 else one_form(answer)] += 1
        numbers = {key: n for n, key in enumerate(sorted(spellings, key=lambda key: (-spellings[key].total(), key)))}
        return cls(
            [spellings[key].most_common(1)[0][0] for key in numbers],
            questions.sentences.texts,
            questions.sentences.vectors.astype(np.float16).astype(np.float32),
            questions.digests,
            questions.sentence,
            questions.image,
            np.array([numbers[key] for key in keys]),
        )

    @classmethod
    def unpack(cls, answers: Sequence[str], weights: Weights) -> Experience:
        texts, digests = (json.loads(to_text(weights[name])) for name in ("texts", "digests"))
        rows = (weights[name] for name in ("sentence", "image", "labels"))
        return cls(answers, texts, weights["vectors"].astype(np.float32), digests, *rows)

    def pack(self) -> Weights:
        lists = {"texts": from_text(json.dumps(self.texts)), "digests": from_text(json.dumps(self.digests))}
        rows = {"sentence": self.sentence, "image": self.image, "labels": self.labels}
        return lists | rows | {"vectors": self.vectors.astype(np.float16)}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the answers, by key."""
        return {key: number for number, key in enumerate(self._keys)}

    @cached_property
    def topics(self) -> Array:
        """Of the wordings."""
        return np.array([*map(topic_of, self.texts)])

    def choices(self, text: str, vector: Array) -> Choices:
        form, topic, likeness = form_of(text), topic_of(text), self.vectors @ vector
        given = self._given.get(topic, {})
        if form.kind == "unclear" and given and {self._keys[answer] for answer in given} <= {"yes", "no"}:
            form = Form("yes/no", YES_NO)  # "Lung healthy?"
        known, unknown = self._offered(form, given)
        most = np.sort(np.argpartition(likeness, -min(NEIGHBOURS, len(likeness)))[-NEIGHBOURS:])
        near = most[np.argsort(-likeness[most], kind="stable")].tolist()
        familiar = given or is_familiar(text, [self.texts[index] for index in near], float(likeness[near[0]]))
        practised = len(self.images_asked(topic)) >= FEWEST_TO_KNOW
        standing = Standing(
            "unfamiliar" if not (familiar and len(known)) else "ok" if practised else "unsure",
            bool(form.options),
            topic,
            near[0],
        )
        return Choices(standing, known if len(known) or unknown else np.arange(len(self.answers)), unknown)

    def answers_to(self, topic: str) -> list[int]:
        return list(self._given.get(topic, {}))

    def images_asked(self, topic: str) -> Array:
        return self._images_asked.get(topic, np.empty(0, int))

    @cached_property
    def _images_asked(self) -> dict[str, Array]:
        return {topic: np.array([*set().union(*given.values())]) for topic, given in self._given.items()}

    def out_of_reach(self) -> list[int]:
        """The training rows whose answer is never offered for their question."""
        offered = []
        for text in self.texts:
            form, given = form_of(text), self._given[topic_of(text)]
            offered.append({answer for answer in given if form.allows(self._keys[answer]) or _is_habit(given[answer])})
        return [
            row
            for row, (own, answer) in enumerate(zip(self.sentence, self.labels, strict=True))
            if answer not in offered[own]
        ]

    def _offered(self, form: Form, given: dict[int, set[int]]) -> tuple[list[Array] | Array, list[str]]:
        """Some tables answer "Left or right?" with L, or with `bilateral`. What training did again and again stays."""
        habits = [answer for answer, images in given.items() if _is_habit(images)]
        if form.kind == "open":
            return np.union1d(self._open_answers, habits).astype(int), []
        if form.kind == "unclear":
            return np.arange(len(self.answers)), []
        known, unknown, taken = [], [], set[int]()
        for option in form.options:
            if named := [answer for answer in self._naming(option) if answer not in taken]:
                known.append(np.array(named))
                taken.update(named)
            else:
                unknown.append(option.text)
        own = [np.array([answer]) for answer in habits if answer not in taken]
        return known + own, [] if own else list(dict.fromkeys(unknown))

    def _naming(self, option: Option) -> list[int]:
        found = [self.numbers[key] for key in option.keys if key in self.numbers]
        return found[:1] if option.whole and found and option.keys[0] in self.numbers else found

    @cached_property
    def _given(self) -> dict[str, dict[int, set[int]]]:
        """For each topic and each answer, the images."""
        topics, found = self.topics.tolist(), dict[str, dict[int, set[int]]]()
        for own, answer, image in zip(self.sentence.tolist(), self.labels.tolist(), self.image.tolist(), strict=True):
            found.setdefault(topics[own], {}).setdefault(answer, set()).add(image)
        return found

    @cached_property
    def _keys(self) -> list[str]:
        return [answer_key(answer) for answer in self.answers]

    @cached_property
    def _open_answers(self) -> Array:
        return np.flatnonzero([Form("open").allows(key) for key in self._keys])


def _is_habit(images: set[int]) -> bool:
    return len(images) >= FEWEST_FOR_A_HABIT
