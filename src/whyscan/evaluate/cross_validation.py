"""An honest score where there is no test split."""

import numpy as np

from whyscan.arrays import Array
from whyscan.classify.head import Head
from whyscan.classify.method import Method, Task
from whyscan.learn.examples import Examples
from whyscan.progress import track

FOLDS = 5


def out_of_fold(method: Method, task: Task, examples: Examples) -> tuple[Array, bool] | None:
    """Each image's probabilities from a model that never saw its group, and whether all of them are calibrated.

    Settings and the temperature are chosen again inside each fold. None if some fold would train without a class.
    """
    folds = list(examples.folds(FOLDS, task.seed))
    if any(len(np.unique(examples.labels[kept])) < len(task.classes) for kept, _ in folds):
        return None
    probabilities, calibrated = np.empty((len(examples), len(task.classes))), True
    for kept, out in track(folds, "Cross-validating"):
        head = Head.train(method, task, examples[kept])
        probabilities[out] = head.probabilities(examples.whole[out])
        calibrated &= head.calibration is not None
    return probabilities, calibrated
