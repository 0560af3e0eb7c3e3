"""Weighted ridge regression, with each group's prediction by the fit that leaves that group out, in closed form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from whyscan.arrays import Array

ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Solution:
    coefficients: Array
    held_out: Array
    """(rows, targets): what each row is predicted to be when no row of its group is known."""


def kernel_ridge(kernel: Array, targets: Array, weights: Array, groups: Array, penalty: float) -> Solution:
    """With `A = (K + penalty / weights)^-1`, the coefficients are `a = A y` and group g's error is `(A_gg)^-1 a_g`."""
    system = kernel.astype(np.float64, order="F")
    system[np.diag_indices_from(system)] += penalty / weights
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    coefficients = cho_solve((factor, True), targets, check_finite=False)
    inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)  # fills the lower triangle only

    def blocks(rows: Array) -> Array:
        first, second = rows[:, :, None], rows[:, None, :]
        return inverse[np.maximum(first, second), np.minimum(first, second)]

    return Solution(coefficients, targets - _solve_by_group(groups, blocks, coefficients))


def linear_ridge(inputs: Array, targets: Array, weights: Array, groups: Array, penalty: Array) -> Solution:
    """For (rows, inputs) and the penalty `c.T @ penalty @ c`. Group g's error is `(I - H_gg)^-1` times its residual."""
    root, system, moments = np.sqrt(weights)[:, None], penalty.astype(float), np.zeros((len(penalty), targets.shape[1]))
    for rows in in_parts(len(inputs)):
        scaled = inputs[rows] * root[rows]
        system += scaled.T @ scaled
        moments += scaled.T @ (targets[rows] * root[rows])
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    coefficients = cho_solve((factor, True), moments, check_finite=False)
    residuals = targets - np.concatenate([inputs[rows] @ coefficients for rows in in_parts(len(inputs))])

    def blocks(rows: Array) -> Array:
        scaled = inputs[rows.ravel()] * root[rows.ravel()]
        basis = solve_triangular(factor, scaled.T, lower=True, overwrite_b=True, check_finite=False).T
        basis = basis.reshape(*rows.shape, len(factor))  # H = basis basis.T
        return np.eye(rows.shape[1]) - basis @ basis.mT

    return Solution(coefficients, targets - _solve_by_group(groups, blocks, residuals * root) / root)


def in_parts(rows: int) -> list[slice]:
    """So that a copy in float64 stays small."""
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, rows, ROWS_AT_ONCE)]


def _solve_by_group(groups: Array, blocks: Callable[[Array], Array], values: Array) -> Array:
    solved = np.empty(values.shape)
    for rows in _groups_of_one_size(groups):
        solved[rows] = np.linalg.solve(blocks(rows), values[rows])
    return solved


def _groups_of_one_size(groups: Array) -> Iterator[Array]:
    """(groups, size) arrays of row numbers, of a few thousand rows each."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        yield from np.array_split(rows, min(len(rows), rows.size // ROWS_AT_ONCE + 1))
