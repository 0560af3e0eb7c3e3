"""A model and a data set to an evaluation: the work of `whyscan evaluate`."""

import numpy as np

from whyscan.api.model import Answer, Model
from whyscan.data.groups import join
from whyscan.data.records import Dataset, class_numbers
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.evaluate.evaluation import Evaluation
from whyscan.settings import Runtime


def evaluate(model: Model, dataset: Dataset, split: str | None, runtime: Runtime) -> Evaluation:
    """By default on the test split, else on the validation split, else on all that there is."""
    cases, classes = dataset.split(split or dataset.splits[-1]), model.description.classes
    labels = np.array(class_numbers((case.label for case in cases), classes, dataset.place))
    answers = list(model.answers([case.source for case in cases], runtime))
    unreadable = [answer for answer in answers if isinstance(answer, UnreadableImageError)]
    if len(unreadable) == len(cases):
        raise WhyscanError(f"No {cases[0].split} image in {dataset.place} can be read. The first: {unreadable[0]}.")
    blank = np.full(len(classes), np.nan)
    digests = [answer.digest if isinstance(answer, Answer) else None for answer in answers]
    known = model.training_digests
    return Evaluation(
        split=cases[0].split,
        classes=classes,
        cases=cases,
        labels=labels,
        probabilities=np.array([answer.probabilities if isinstance(answer, Answer) else blank for answer in answers]),
        groups=join([case.patient for case in cases], digests),
        trained_on=np.array([digest in known for digest in digests]),
        calibrated=model.head.temperature is not None,
        unreadable=unreadable,
    )
