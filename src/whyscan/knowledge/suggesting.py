"""Which images are most worth a tick."""

import numpy as np

from whyscan.arrays import Array
from whyscan.learn.folds import turns


def most_useful_first(logits: Array, ticks: Array, labels: Array, groups: Array, seed: int = 0) -> Array:
    """The numbers of the images without a tick. All arrays have a value for each image.

    A detector is believed only with ticks from many patients, and inside one class, so those take turns. Every other
    image is one that the detector is least sure of. The rest are drawn at random: on hard images alone, its AUROC
    would say little. Images that it is sure of are never sought, since those would flatter it.
    """
    order = np.random.default_rng(seed).permutation(len(ticks))
    ticked, rest = order[~np.isnan(ticks[order])], order[np.isnan(ticks[order])]
    if (ticks == 0).any() and (ticks == 1).any():
        doubtful = rest[np.argsort(np.abs(logits[rest]), kind="stable")]
        rest = np.array(list(dict.fromkeys(np.c_[doubtful, rest].ravel().tolist())), int)
    patient = turns(groups[np.r_[ticked, rest]])[len(ticked) :]
    return rest[np.lexsort((turns(patient * (labels.max() + 1) + labels[rest]), patient))]
