"""The default method: `score = concept terms + w * KEEP's head + sum_i alpha_i k(x, x_i)`.

The encoder's middle layers hold more of what tells scans apart than its last one, so most of the score comes from a
kernel over them, and similar training cases are the actual evidence. The kernel is fitted to what the concepts, held
out, leave unexplained. The head is added on top: a kernel fitted to its out-of-fold errors would learn the folds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.keep import Keep
from whyscan.classify.method import FEWEST_TO_VALIDATE, FOLDS, Parts, Task, Trained, WordParts
from whyscan.encoders.features import LOWER_LAYERS, Features
from whyscan.knowledge.prompts import prompt_words
from whyscan.learn.calibration import calibrate
from whyscan.learn.cost import Job, Work, ridge_products
from whyscan.learn.examples import Examples, balanced
from whyscan.learn.kernel import Layers, Space, kernel_blocks, kernel_scores, scores_nearby

LAYERS: Sequence[Layers] = ("middle", "means", "all", "top")  # the first suits scans, and the second photographs
UNVALIDATED_LAYERS: Sequence[Layers] = ("all",)
SHAPES = ((0.5, 0.03), (1.0, 0.01), (0.5, 0.3))  # sharpness and penalty. The first serves small sets
HEAD_WEIGHTS = (0, 0.01, 0.02, 0.04, 0.08, 0.16)  # for calibrated logits, against one-hot targets
UNVALIDATED_HEAD_WEIGHT = 0.4
CONCEPT_SHARES = (1, 0.5, 0.25, 0)
CONCEPT_PENALTY = 2  # for each view: a concept seen in a handful of images gets half its weight
UNVERIFIED_PENALTY = 8  # times that, beside taught concepts
TOLERANCE = 1.02  # a loss within this of the best is as good: only taught concepts then get their share


class KeepCases(Keep, frozen=True):
    """Settings left at None are chosen by leave-one-group-out scores. Those of `Keep` go to the head."""

    retakes: bool = True
    layers: Layers | None = None
    sharpness: float | None = Field(None, gt=0, le=100)
    penalty: float | None = Field(None, ge=1e-3)
    head_weight: float | None = Field(None, ge=0)

    def fit(self, task: Task, examples: Examples) -> Weights:
        return self.train(task, examples).weights

    def train(self, task: Task, examples: Examples) -> Trained:
        from whyscan.learn.cases import Cases, choose_settings, class_targets  # SciPy is slow to import

        validated = examples.fewest_groups >= FEWEST_TO_VALIDATE
        labels = examples.for_rows(examples.labels)
        targets = class_targets(labels, len(task.classes))
        concepts, by_concepts = self._fit_concepts(task, examples, targets)
        head, by_head = self._fit_head(task, examples, validated)

        shapes = [(self.sharpness or sharpness, self.penalty or penalty) for sharpness, penalty in SHAPES]
        layers = [self.layers] if self.layers else LAYERS if validated else UNVALIDATED_LAYERS
        settings = choose_settings(examples, layers, list(dict.fromkeys(shapes)), task.seed)
        space = Space.fit(examples.features, settings.layers)
        cases = Cases(examples, space.place, task.seed)
        # Ridge regression is linear in its targets, so one solution serves every share of the concepts.
        solution = cases.solve(np.hstack([targets, by_concepts]), settings.sharpness, settings.penalty)
        fitted = np.hsplit(solution.held_out, 2)

        def held_out(share: float, weight: float) -> Array:
            return fitted[0] + share * (by_concepts - fitted[1]) + weight * by_head

        share, weight = 0.0, UNVALIDATED_HEAD_WEIGHT if self.head_weight is None else self.head_weight
        if validated:
            shares = sorted(CONCEPT_SHARES, reverse=any(task.taught)) if by_concepts.any() else [0]
            mixtures = list(product(shares, HEAD_WEIGHTS if self.head_weight is None else (self.head_weight,)))
            losses = np.array([calibrate(held_out(*mixture), labels).loss for mixture in mixtures])
            luck = 1 / len(np.unique(examples.groups))  # what one more setting gains by chance, as in Akaike's rule
            share, weight = mixtures[np.argmax(losses <= TOLERANCE * losses.min() + luck)]

        alphas = np.hsplit(solution.coefficients, 2)
        weights = {
            "concept_mean": concepts["mean"],
            "concept_terms": share * concepts["terms"],
            "space_mean": space.mean,
            "space_scale": space.scale,
            "sharpness": np.array(settings.sharpness, np.float32),
            "case_points": cases.points,
            "case_images": cases.rows // examples.views,
            "case_alphas": (alphas[0] - share * alphas[1]).astype(np.float32),
        }
        if weight:
            weights |= head | {"head_scale": np.array(weight * head["head_scale"])}
        chosen = asdict(settings) | {"head_weight": weight, "concept_share": share}
        lower = settings.layers.startswith("middle") and examples.features.layers.shape[1] > LOWER_LAYERS
        return Trained(weights, held_out(share, weight) if validated else None, chosen, bool(weight) or not lower)

    def prepared(self, weights: Weights) -> Weights:
        """Widening the cases takes as long as encoding an image."""
        cases = weights["case_points"].astype(float)
        return weights | {"case_points": cases, "case_lengths": np.einsum("ij,ij->i", cases, cases)}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        by_cases = kernel_scores(_likeness(weights, features, task.device), weights["case_alphas"])
        return by_cases + self._by_concepts(weights, features) + self._by_head(weights, task, features)

    def around(self, weights: Weights, task: Task, features: Features) -> Callable[[Features], Array]:
        kernel = (
            weights["case_points"],
            weights["case_alphas"],
            float(weights["sharpness"]),
            weights.get("case_lengths"),
        )

        def score(rows: Features) -> Array:
            by_cases = scores_nearby(_placed(weights, rows), *kernel)
            return by_cases + self._by_concepts(weights, rows) + self._by_head(weights, task, rows)

        return score

    def parts(self, weights: Weights, task: Task, features: Features) -> Parts:
        """The terms of `score`. A training image's views count as one case."""
        alike = np.hstack(list(_likeness(weights, features)))[0]
        images = weights["case_images"]
        cases, likeness = np.zeros((images.max() + 1, len(task.classes))), np.zeros(images.max() + 1)
        np.add.at(cases, images, alike[:, None] * weights["case_alphas"])
        np.maximum.at(likeness, images, alike.clip(max=1))
        added = switches = np.zeros((len(task.concepts), len(task.classes)))
        if (present := self._present(features)).size:
            switches = weights["concept_terms"]
            added = (present[0] - weights["concept_mean"])[:, None] * switches
        return Parts(added, switches, cases, likeness)

    def words(self, weights: Weights, task: Task, features: Features, label: int, parts: Parts) -> WordParts:
        """It reads no text. A concept's words share its term, and the class's what the cases and the head give."""
        present = task.present(features) if self.knowledge else {}
        by_class = parts.cases.sum(axis=0) + self._by_head(weights, task, features)[0]
        shares = [0 * by_class, by_class, *parts.concepts[list(present)]]
        words = prompt_words(task.classes[label], task.modality, list(present.values()))
        owners = [owner for _, owner in words]
        return [(word, shares[owner] / owners.count(owner)) for word, owner in words]

    def work(self, job: Job) -> Work:
        return Work((FOLDS + 1) * super().work(job).products * (self.head_weight != 0) + ridge_products(job.rows, 6))

    def settings_tried(self) -> int:
        return len(LAYERS) + len(SHAPES) + len(HEAD_WEIGHTS)

    def caveats(self, job: Job) -> list[str]:
        retaken = ["has every third crop as if from another scanner (`retakes`)"] * (self.retakes and job.views > 1)
        return ["reads the encoder's middle layers too, and not only its embedding", *retaken]

    def needs_captions(self, weights: Weights | None) -> bool:
        return self.knowledge and self.head_weight != 0 and (weights is None or "head_scale" in weights)

    def _by_concepts(self, weights: Weights, features: Features) -> Array | float:
        present = self._present(features)
        return (present - weights["concept_mean"]) @ weights["concept_terms"] if present.size else 0.0

    def _by_head(self, weights: Weights, task: Task, features: Features) -> Array:
        if "head_scale" not in weights:
            return np.zeros((len(features), len(task.classes)))
        logits = _centred(super().score(weights, task, replace(features, concepts=None)))
        return weights["head_scale"] * (logits - weights["head_mean"])

    def _present(self, features: Features) -> Array:
        return features.concepts if self.knowledge and features.concepts is not None else np.empty((len(features), 0))

    def _fit_concepts(self, task: Task, examples: Examples, targets: Array) -> tuple[Weights, Array]:
        """A term for each concept and class, and each row's held-out sum of them."""
        from whyscan.learn.ridge import linear_ridge

        present = self._present(examples.features)
        weights, groups = balanced(examples.for_rows(examples.labels)), examples.for_rows(examples.groups)
        mean = weights @ present / weights.sum()
        penalty = CONCEPT_PENALTY * examples.views * np.eye(present.shape[1])
        if any(task.taught) and len(penalty):
            penalty *= np.where(task.taught, 1, UNVERIFIED_PENALTY)
        solution = linear_ridge(present - mean, targets, weights, groups, penalty)
        return {"mean": mean, "terms": solution.coefficients}, solution.held_out.round(12)

    def _fit_head(self, task: Task, examples: Examples, validated: bool) -> tuple[Weights, Array]:
        """KEEP's head on prompts that name no concept, and each row's centred out-of-fold logits."""
        if self.head_weight == 0:
            return {}, np.zeros((len(examples.features), len(task.classes)))
        # With too few images for folds the head stays at zero-shot, whose logits have seen no label either.
        shared = self.model_dump(include=set(Keep.model_fields))
        head = Keep.model_validate(shared | {"steps": self.steps if validated else 0})
        own = examples.features  # each fold copies what it is given
        examples = replace(examples, features=Features(own.pooled, own.layers[:, :0], caption=own.caption))
        trained, labels = head.train(task, examples), examples.for_rows(examples.labels)
        if trained.held_out is None:
            logits, scale = _centred(head.score(trained.weights, task, examples.features)), 1.0
        else:
            logits, scale = _centred(trained.held_out), 1 / calibrate(trained.held_out, labels).temperature
        mean = np.average(logits, axis=0, weights=balanced(labels))
        return trained.weights | {"head_mean": mean, "head_scale": np.array(scale)}, scale * (logits - mean)


def _placed(weights: Weights, features: Features) -> Array:
    return Space(weights["space_mean"], weights["space_scale"]).place(features)


def _likeness(weights: Weights, features: Features, device: str = "cpu") -> Iterator[Array]:
    cases, sharpness = weights["case_points"], float(weights["sharpness"])
    return kernel_blocks(_placed(weights, features), cases, sharpness, device, weights.get("case_lengths"))


def _centred(logits: Array) -> Array:
    return logits - logits.mean(axis=1, keepdims=True)
