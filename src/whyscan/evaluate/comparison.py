"""Several methods' scores on the same images, by how much they were trained on and by seed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from whyscan.data.records import Case, name_key
from whyscan.errors import UnreadableImageError, count
from whyscan.evaluate.answers import is_closed


class Amount(NamedTuple):
    """How much of the training split is used. One of the two is None."""

    shots: int | None
    fraction: float | None

    def __str__(self) -> str:
        if self.shots:
            return count(self.shots, "shot")
        return "all" if self.fraction == 1 else f"{100 * (self.fraction or 0):g}%"


class Result(BaseModel, frozen=True):
    """Of one fit. It is what a comparison keeps, to resume from."""

    right: list[bool]
    """For each case that is scored."""
    blind: list[bool] = []
    """For questions: the same of a model that never sees the images."""
    fit_seconds: float
    predict_seconds: float


def measures(cases: Sequence[Case], results: Sequence[Result]) -> dict[str, float | None]:
    """Of one seed. `results` are those of its folds, and `cases` what those scored, in turn."""
    right = np.concatenate([result.right for result in results])
    found: dict[str, float | None] = {"accuracy": float(right.mean()), "balanced_accuracy": None}
    if cases[0].asked:
        closed = np.array([is_closed(case) for case in cases])
        found |= {
            name: float(right[own].mean()) if own.any() else None
            for name, own in (("open", ~closed), ("closed", closed))
        }
        found["blind_accuracy"] = fmean(one for result in results for one in result.blind)
    else:
        labels = np.unique([name_key(case.label) for case in cases], return_inverse=True)[1]
        found["balanced_accuracy"] = float((np.bincount(labels, right) / np.bincount(labels)).mean())
    return found | {
        "fit_seconds": fmean(result.fit_seconds for result in results),
        "predict_seconds": sum(result.predict_seconds for result in results),
    }


@dataclass(frozen=True)
class Row:
    method: str
    amount: Amount
    trained_on: int
    """Images, or questions."""
    seeds: dict[int, dict[str, float | None]]
    """The `measures` of each."""
    settings_tried: int
    views: int

    @property
    def means(self) -> dict[str, Any]:
        runs = list(self.seeds.values())
        return {
            name: None if value is None else fmean(run[name] or 0 for run in runs) for name, value in runs[0].items()
        }

    @property
    def accuracies(self) -> list[float]:
        return [run["accuracy"] or 0 for run in self.seeds.values()]

    @property
    def deviation(self) -> float:
        """The sample's, over the seeds. 0 for one seed."""
        return stdev(self.accuracies) if len(self.seeds) > 1 else 0.0


@dataclass(frozen=True)
class Comparison:
    rows: Sequence[Row]
    scored: Sequence[Case]
    split: str
    """A split's name, or CROSS_VALIDATED."""
    grouped_by: str
    notes: Sequence[str]
    """Where methods were not treated alike, and what weakens the scores. None names a file or a patient."""
    facts: Sequence[tuple[str, str]]
    unreadable: Sequence[UnreadableImageError]

    @property
    def has_questions(self) -> bool:
        return bool(self.scored[0].asked)

    @property
    def majority_accuracy(self) -> float:
        return max(Counter(name_key(case.label) for case in self.scored).values()) / len(self.scored)

    @property
    def amounts(self) -> list[Amount]:
        """The smallest first."""
        return list(dict.fromkeys(row.amount for row in sorted(self.rows, key=lambda row: row.trained_on)))

    @property
    def curves(self) -> dict[str, list[Row]]:
        """Each method's rows, in the order of `amounts`."""
        found, amounts = {(row.method, row.amount): row for row in self.rows}, self.amounts
        return {row.method: [found[row.method, amount] for amount in amounts] for row in self.rows}

    def as_json(self) -> list[dict[str, Any]]:
        shared = {"n": len(self.scored), "split": self.split, "majority_accuracy": self.majority_accuracy}
        return [
            {"method": row.method, **row.amount._asdict(), "accuracy": None, "accuracy_std": row.deviation}
            | row.means
            | {"trained_on": row.trained_on, "views": row.views, "settings_tried": row.settings_tried, **shared}
            | {"seeds": [{"seed": seed, **run} for seed, run in row.seeds.items()]}
            for row in self.rows
        ]
