"""An answerer, one image and one question to an explanation."""

from dataclasses import replace

import numpy as np

from whyscan.answer.head import Head, Ranking
from whyscan.answer.questions import Questions
from whyscan.api.answer_model import AnswerModel
from whyscan.api.explanation import Explanation
from whyscan.arrays import Array
from whyscan.data.places import place_of
from whyscan.data.records import files_of
from whyscan.encoders.look import Look, Sight
from whyscan.explain.account import Node, SimilarCase, nearest_cases
from whyscan.explain.answers import answer_heat, question_words
from whyscan.explain.heat import Heat
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.parallel import numpy_on_one_thread
from whyscan.settings import Runtime

MOST_NODES = 5
HOPELESS = 0.01
ANOTHER_ANSWER = "another answer"


def explain_answer(
    model: AnswerModel, source: Source, question: str, runtime: Runtime, reading: Reading | None = None
) -> Explanation:
    sight = model.look(source, runtime, reading or model.description.reading)
    return replace(explain_sight(model, sight, question, find=runtime.cache), files=files_of([source]))


def explain_sight(model: AnswerModel, sight: Sight, question: str, *, find: bool) -> Explanation:
    """To an unfamiliar question all answers are equally likely, so its score is 0 and has no parts."""
    head = model.head
    with numpy_on_one_thread():
        asked = Questions.encode(
            sight.features if isinstance(sight, Look) else sight.pixels[None], [0], [question], model.text
        )
        (ranking,) = head.rank(asked)
        scores = head.scorer(asked)[0]
        rival, against, gap = _rival(head, ranking, scores)
        answers = np.arange(len(scores))
        contrast = (
            ranking.familiar * (1.0 * (answers == ranking.number) - (answers == rival)) / head.temperature(ranking)
        )

        def score(questions: Questions) -> Array:
            return head.scorer(questions) @ contrast

        cases, by_all_cases = _cases(head, asked, ranking, contrast, find=find)
        words = question_words(score, asked, model.text) if ranking.familiar else []
        nodes = _nodes(model, asked) if ranking.familiar else []
        if isinstance(sight, Look):
            heat = answer_heat(score, asked, model.reference, sight)
        else:
            heat = Heat.of(head.scorer.patch_parts(asked, contrast), sight)
    return Explanation(
        label=ranking.answers[0],
        against=against,
        probability=float(head.probabilities(ranking)[0]),
        reason=head.reason(ranking),
        candidates=head.candidates(ranking),
        score=float(ranking.familiar * gap / head.temperature(ranking)),
        base=0.0,
        by_concept=[],
        cases=cases,
        by_all_cases=by_all_cases,
        words=words,
        heat=heat,
        sight=sight,
        question=question,
        nodes=nodes,
        trained_on=sight.digest in head.experience.digests,
        model=model.description,
    )


def _rival(head: Head, ranking: Ranking, scores: Array) -> tuple[int, str, float]:
    """Its number, its name and how far it is behind.

    Where all others are hopeless, the second best to "Which modality?" may be an organ. Then it is the best of those
    that training gave to this question.
    """
    known = head.experience
    usual = [answer for answer in known.answers_to(ranking.standing.topic) if answer != ranking.number]
    if usual and not ranking.standing.closed and head.probabilities(ranking)[1] < HOPELESS:
        rival = max(usual, key=scores.__getitem__)
        if scores[rival] <= ranking.scores[0]:
            return rival, known.answers[rival], ranking.scores[0] - scores[rival]
    return ranking.rival, [*ranking.answers, ANOTHER_ANSWER][1], ranking.scores[0] - ranking.scores[1]


def _cases(
    head: Head, asked: Questions, ranking: Ranking, contrast: Array, *, find: bool
) -> tuple[list[SimilarCase], float | None]:
    if not ranking.familiar or (parts := head.scorer.case_parts(asked, contrast)) is None:
        return [], None
    (rows, likeness, values), known = parts, head.experience

    def case(index: int) -> SimilarCase:
        row = int(rows[index])
        digest, answer = known.digests[known.image[row]], known.answers[known.labels[row]]
        path, question = place_of(digest) if find else None, known.texts[known.sentence[row]]
        return SimilarCase(row + 1, answer, float(likeness[index]), float(values[index]), digest, path, question)

    # "No" to another question is no evidence against "yes" to this one, so others are shown only for want of these.
    same = (known.topics == ranking.standing.topic)[known.sentence[rows]]
    shown = np.where(same | (not same.any()), values, 0)
    return nearest_cases(likeness, shown, known.labels[rows] == ranking.number, case), float(values.sum())


def _nodes(model: AnswerModel, asked: Questions) -> list[Node]:
    if (shares := model.head.scorer.attended(asked)) is None:
        return []
    most = np.argsort(-shares, kind="stable")[:MOST_NODES].tolist()
    return [Node(model.nodes[node], float(shares[node] * len(shares))) for node in most]
