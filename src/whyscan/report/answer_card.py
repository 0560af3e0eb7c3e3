"""The model card of an answerer."""

from whyscan.answer.description import AnswerDescription
from whyscan.report.answer_wording import model_facts
from whyscan.report.card import card, score_line
from whyscan.report.wording import percent
from whyscan.settings import NOT_A_DEVICE


def answer_card(description: AnswerDescription) -> str:
    opening = [
        "# A whyscan question answerer",
        "",
        f'{NOT_A_DEVICE} Use this model with `whyscan ask THIS_FOLDER IMAGE "question"`, or `whyscan.load`.',
        "It chooses among the answers that it was trained on. Rely on that only where the status is `ok`.",
    ]
    scores = [
        score_line(score, f"{percent(score.blind_accuracy)} without the images") for score in description.held_out
    ]
    holds = "each training question and answer word for word, the images' hashes and features, and the graph's names"
    return card(opening, model_facts(description), scores, holds)
