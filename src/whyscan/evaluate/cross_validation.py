"""An honest score where there is no test split."""

from collections.abc import Sequence

import numpy as np

from whyscan.classify.head import Head, Judgement
from whyscan.classify.method import Method, Task
from whyscan.evaluate.interventions import Judged
from whyscan.learn.examples import Examples
from whyscan.progress import track

FOLDS = 5


def out_of_fold(method: Method, task: Task, examples: Examples) -> list[Judged] | None:
    """Each fold's images, with a head that never saw their groups.

    Settings and the calibration are chosen again inside each fold. None if some fold would train without a class.
    """
    folds = list(examples.folds(FOLDS, task.seed))
    if any(len(np.unique(examples.labels[kept])) < len(task.classes) for kept, _ in folds):
        return None
    return [
        Judged(Head.train(method, task, examples[kept]), np.flatnonzero(out), examples.whole[out])
        for kept, out in track(folds, "Cross-validating")
    ]


def judgements(folds: Sequence[Judged]) -> list[Judgement]:
    """In the images' order."""
    found = [one for fold in folds for one in fold.head.judge(fold.features)]
    return [found[place] for place in np.argsort(np.concatenate([fold.rows for fold in folds])).tolist()]
