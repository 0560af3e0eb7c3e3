"""Cross-validation folds that keep groups whole."""

from collections.abc import Iterator

import numpy as np

from whyscan.arrays import Array


def group_folds(labels: Array, groups: Array, most: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """(kept, held out) masks. Each group is held out once, and each class is spread evenly over the folds."""
    names, members = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), labels.max() + 1))
    np.add.at(counts, (members, labels), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(names))
    filled, fold_of = np.zeros((min(most, len(names)), counts.shape[1])), np.zeros(len(names), int)
    for group in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold_of[group]] += shares[group]
    for fold in range(len(filled)):
        yield fold_of[members] != fold, fold_of[members] == fold


def turns(groups: Array) -> Array:
    """For each item, how many of its group come before it."""
    order, found = np.argsort(groups, kind="stable"), np.empty(len(groups), int)
    found[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return found
