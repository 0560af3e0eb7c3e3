"""What a model was asked in training, and so which answers a new question may get and whether it is familiar."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyscan.answer.familiarity import NEIGHBOURS, is_familiar
from whyscan.answer.forms import Form, Option, form_of
from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights, from_text, to_text
from whyscan.data.records import one_form
from whyscan.data.wording import answer_key

# If so many training questions of a form, the nearest, were never answered within it, their answers replace its own.
FEWEST_FOR_A_HABIT, ENOUGH_FOR_A_HABIT = 3, 6


@dataclass(frozen=True)
class Choices:
    """What one wording may be answered with."""

    closed: bool
    known: Sequence[Array] | Array
    """For each choice, the known answers that name it. For an open question, one array of them."""
    unknown: Sequence[str]
    """Its options that were never an answer in training."""
    familiar: bool
    nearest: int
    """The training wording that is most like it."""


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
    def of(cls, questions: Questions, answers: Sequence[str]) -> "Experience":
        """From training rows alone: a test answer never enters the vocabulary."""
        keys = [answer_key(answer) for answer in answers]
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for key, answer in zip(keys, answers, strict=True):
            spellings[key][key if key in ("yes", "no") else one_form(answer)] += 1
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
    def unpack(cls, answers: Sequence[str], weights: Weights) -> "Experience":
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
        return {answer_key(answer): number for number, answer in enumerate(self.answers)}

    def choices(self, text: str, vector: Array) -> Choices:
        form, likeness = form_of(text), self.vectors @ vector
        near = np.argsort(-likeness, kind="stable")[:NEIGHBOURS].tolist()
        nearest = near[0]
        familiar = is_familiar(text, [self.texts[index] for index in near], float(likeness[nearest]))
        if habit := self._habit(form, near):
            return Choices(bool(form.options), [np.array([answer]) for answer in habit], (), familiar, nearest)
        if not form.options:
            allowed = self._open_answers if form.kind == "open" else np.arange(len(self.answers))
            return Choices(
                False,
                allowed if len(allowed) else np.arange(len(self.answers)),
                (),
                familiar and len(allowed) > 0,
                nearest,
            )
        known, unknown, taken = [], [], set[int]()
        for option in form.options:
            if named := [answer for answer in self._naming(option) if answer not in taken]:
                known.append(np.array(named))
                taken.update(named)
            else:
                unknown.append(option.text)
        return Choices(True, known, list(dict.fromkeys(unknown)), familiar and bool(known), nearest)

    def _naming(self, option: Option) -> list[int]:
        found = [self.numbers[key] for key in option.keys if key in self.numbers]
        return found[:1] if option.whole and found and option.keys[0] in self.numbers else found

    def _habit(self, form: Form, near: list[int]) -> list[int]:
        """Some tables answer "Is it benign?" with TRUE, or "Left or right?" with L."""
        given: list[int] = []
        for index in near if form.options else ():
            own = form_of(self.texts[index])
            if own.kind == form.kind:
                answers = self.labels[self.sentence == index]
                if any(own.allows(self._keys[answer]) for answer in np.unique(answers)):
                    return []
                given += answers.tolist()
                if len(given) >= ENOUGH_FOR_A_HABIT:
                    break
        return sorted(set(given)) if len(given) >= FEWEST_FOR_A_HABIT * len(set(given)) > 0 else []

    @cached_property
    def _keys(self) -> list[str]:
        return [answer_key(answer) for answer in self.answers]

    @cached_property
    def _open_answers(self) -> Array:
        return np.flatnonzero([Form("open").allows(key) for key in self._keys])
