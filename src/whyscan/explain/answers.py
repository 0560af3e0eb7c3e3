"""What an answerer's score owes to each place in the image, and to each word of the question."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights
from whyscan.data.wording import without_each
from whyscan.encoders.features import Features
from whyscan.encoders.look import Look
from whyscan.encoders.sentences import TextModel
from whyscan.explain.account import Word
from whyscan.explain.heat import Heat, heat_against


def answer_heat(score: Callable[[Questions], Array], asked: Questions, reference: Weights, look: Look) -> Heat:
    def of_images(rows: Features) -> Array:
        return score(replace(asked, images=rows, image=np.arange(len(rows)), sentence=np.zeros(len(rows), int)))

    return heat_against(reference, look, 0, of_images)


def question_words(score: Callable[[Questions], Array], asked: Questions, text: TextModel) -> list[Word]:
    """How far the score falls without each."""
    words = asked.sentences.texts[0].split()
    texts = [*without_each(words), " ".join(words)]
    scores = score(Questions.encode(asked.images, [0] * len(texts), texts, text))
    return list(map(Word, words, (scores[-1] - scores[:-1]).tolist(), strict=True))
