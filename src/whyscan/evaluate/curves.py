"""The points of a classifier's ROC curves and of its t-SNE map (KEEP's Figure 6)."""

from collections.abc import Sequence

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.features import stacked
from whyscan.evaluate.interventions import Judged
from whyscan.learn.kernel import Space

MOST_CLASSES = 6
FEWEST_POINTS, MOST_POINTS = 10, 600


def commonest_classes(labels: Array) -> list[int]:
    """As many as a plot can tell apart."""
    sizes = np.bincount(labels)
    return sorted(label for label in np.argsort(-sizes, kind="stable")[:MOST_CLASSES].tolist() if sizes[label])


def roc_curves(labels: Array, probabilities: Array) -> dict[int, tuple[Array, Array]]:
    """False and true positive rates of each class against the rest. Two classes have one curve."""
    from sklearn.metrics import roc_curve

    read = ~np.isnan(probabilities[:, 0])
    shown = commonest_classes(labels[read])
    shown = shown[1:] if len(shown) == 1 or probabilities.shape[1] == 2 else shown
    return {label: roc_curve(labels[read] == label, probabilities[read, label])[:2] for label in shown}


def embedding(judged: Sequence[Judged], labels: Array, seed: int) -> tuple[Array, Array] | None:
    """Some of the images' rows, and a point in the plane for each. None if they are too few, or all the same."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = np.concatenate([part.rows for part in judged])
    wanted = np.flatnonzero(np.isin(labels[rows], commonest_classes(labels)))
    wanted = np.random.default_rng(seed).permutation(wanted)[:MOST_POINTS]
    features = stacked([part.features[np.isin(part.rows, rows[wanted])] for part in judged])
    if len(np.unique(features.layers[:, 0], axis=0)) < FEWEST_POINTS:
        return None
    upper = all(part.head.reads_upper_layers for part in judged)
    points = Space.fit(features, "all" if upper else "middle").place(features)
    points = PCA(min(50, *points.shape), random_state=seed).fit_transform(points)
    mapped = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=500, random_state=seed).fit_transform(points)
    return rows[np.sort(wanted)], mapped
