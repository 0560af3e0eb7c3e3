"""Kernel ridge regression over the training questions. The kernel is a question kernel times an image kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whyscan.arrays import Array, Weights, part, under
from whyscan.learn.cells import cells_of, cut
from whyscan.learn.kernel import squared_distances
from whyscan.progress import track

MOST_IN_A_CELL = 6000  # rows. A larger set is cut up, mostly by question, and a new question is put to one cell
IMAGES_SAY = 0.3  # in where the cuts go
CUT_FEATURES = 256  # of an image's


@dataclass(frozen=True)
class Pairs:
    """Rows as pairs of points. Each kernel is `exp(-squared distance)`."""

    questions: Array
    images: Array
    question: Array
    image: Array

    def __getitem__(self, rows: Array) -> Pairs:
        questions, question = np.unique(self.question[rows], return_inverse=True)
        images, image = np.unique(self.image[rows], return_inverse=True)
        # In float64: the coefficients are large and mostly cancel, so rounding, which depends on the batch, would show.
        return Pairs(self.questions[questions].astype(float), self.images[images].astype(float), question, image)

    def kernel(self, others: Pairs) -> Array:
        alike = np.exp(-squared_distances(self.questions, others.questions))[np.ix_(self.question, others.question)]
        alike *= np.exp(-squared_distances(self.images, others.images))[np.ix_(self.image, others.image)]
        return alike

    def joined(self) -> Array:
        """A point for each row, to cut by."""
        step = self.images.shape[1] // CUT_FEATURES + 1
        images = self.images[:, ::step].astype(np.float32) * IMAGES_SAY * step**0.5
        return np.concatenate([self.questions[self.question], images[self.image]], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Support:
    """A training row, and its part in a score."""

    row: int
    likeness: float
    contribution: float


def fit_cases(questions: Array, images: Array, question: Array, image: Array, labels: Array, penalty: float) -> Weights:
    """`questions` are unit vectors. They are scaled so that two random ones are at a squared distance of 1."""
    from scipy.linalg import cho_factor, cho_solve

    scale = np.float32(max(2 * questions.var(axis=0).sum(), 0.1) ** -0.5)
    pairs = Pairs((questions * scale).astype(np.float16), images.astype(np.float16), question, image)
    cells, tree = cut(pairs.joined(), MOST_IN_A_CELL)
    weights = under("pairs", vars(pairs)) | under("tree", tree) | {"scale": np.array(scale), "labels": labels}
    for number, rows in enumerate(track(cells, "Fitting the cases")):
        system = (cell := pairs[rows]).kernel(cell)
        system[np.diag_indices_from(system)] += penalty
        answers, own = np.unique(labels[rows], return_inverse=True)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        alphas = cho_solve(factor, (own[:, None] == np.arange(len(answers))).astype(float), check_finite=False)
        weights |= under(f"cell{number}", {"rows": rows, "answers": answers, "alphas": alphas.astype(np.float32)})
    return weights


class Cases:
    """What `fit_cases` has learnt. An answer's score is `sum_i alpha_i k(x, x_i)`, near its probability."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self.pairs, self.tree = weights, Pairs(**part("pairs", weights)), part("tree", weights)
        self._cell = lru_cache(4)(self._open_cell)

    def place(self, questions: Array, images: Array, question: Array, image: Array) -> Pairs:
        return Pairs(questions * self.weights["scale"], images, question, image)

    def scores(self, asked: Pairs) -> Array:
        scores = np.zeros((len(asked.question), self.weights["labels"].max() + 1))
        for rows, kernel, cell in self._by_cell(asked):
            scores[np.ix_(rows, cell["answers"])] = kernel @ cell["alphas"]
        return scores

    def support(self, asked: Pairs, answers: Array, most: int) -> list[list[Support]]:
        """For each row, the training rows most like it that have its answer and raise that answer's score."""
        found: list[list[Support]] = [[] for _ in answers]
        for rows, kernel, cell in self._by_cell(asked):
            labels = self.weights["labels"][cell["rows"]]
            for row, alike in zip(rows, kernel, strict=True):
                same = np.flatnonzero(labels == answers[row])
                parts = alike[same] * cell["alphas"][same][:, cell["answers"] == answers[row]].ravel()
                best = [index for index in np.argsort(-alike[same], kind="stable") if parts[index] > 0][:most]
                found[row] = [Support(int(cell["rows"][same[i]]), float(alike[same[i]]), float(parts[i])) for i in best]
        return found

    def parts(self, asked: Pairs, contrast: Array) -> tuple[Array, Array, Array]:
        """For one row: the training rows in its cell, their kernel, and what each adds to `scores @ contrast`."""
        ((_, kernel, cell),) = self._by_cell(asked)
        return cell["rows"], kernel[0].clip(max=1), kernel[0] * (cell["alphas"] @ contrast[cell["answers"]])

    def _by_cell(self, asked: Pairs) -> Iterator[tuple[Array, Array, Weights]]:
        """The rows that are put to each cell, their kernel with its cases, and what it has learnt."""
        cells = cells_of(asked.joined(), self.tree)
        for number in np.unique(cells).tolist():
            (cases, cell), rows = self._cell(number), np.flatnonzero(cells == number)
            yield rows, asked[rows].kernel(cases), cell

    def _open_cell(self, number: int) -> tuple[Pairs, Weights]:
        cell = part(f"cell{number}", self.weights)
        return self.pairs[cell["rows"]], cell | {"alphas": cell["alphas"].astype(float)}
