"""A comparison as tables, for the terminal, the page and the spreadsheet."""

from pathlib import Path

from whyscan.errors import count
from whyscan.evaluate.comparison import Amount, Comparison, Row
from whyscan.evaluate.evaluation import CROSS_VALIDATED
from whyscan.report.spreadsheet import write_csv
from whyscan.report.wording import percent

COLUMNS = {"balanced_accuracy": "Balanced", "open": "Open", "closed": "Closed", "blind_accuracy": "Blind"}
MOST_SEEDS_SHOWN = 5


def title(found: Comparison) -> str:
    cases = count(len(found.scored), noun(found))
    which = {"test": "of the test split", "val": "of the validation split", CROSS_VALIDATED: "in cross-validation"}
    baseline = "" if found.has_questions else f" The majority class scores {percent(found.majority_accuracy)}."
    return f"Accuracy on {cases} {which[found.split]}.{baseline}"


def noun(found: Comparison) -> str:
    return "question" if found.has_questions else "image"


def heading(found: Comparison, amount: Amount) -> str:
    row = next(row for row in found.rows if row.amount == amount)
    return f"Trained on {amount}: {count(row.trained_on, noun(found))}, {count(len(row.seeds), 'seed')}"


def table(found: Comparison, amount: Amount) -> list[list[str]]:
    """The best first."""
    rows = sorted((row for row in found.rows if row.amount == amount), key=lambda row: -row.means["accuracy"])
    names = [name for name in COLUMNS if rows[0].means.get(name) is not None]
    seeds = list(rows[0].seeds) if 1 < len(rows[0].seeds) <= MOST_SEEDS_SHOWN else []
    header = ["Method", "Accuracy", *(f"Seed {seed}" for seed in seeds), *map(COLUMNS.__getitem__, names)]
    return [[*header, "Fit, s", "Predict, s"]] + [
        [
            row.method,
            _with_deviation(row),
            *map(percent, row.accuracies[: len(seeds)]),
            *(percent(row.means[name]) for name in names),
            *(f"{row.means[name]:.2f}" for name in ("fit_seconds", "predict_seconds")),
        ]
        for row in rows
    ]


def curves(found: Comparison) -> list[list[str]]:
    """A column for each amount."""
    return [["Method", *map(str, found.amounts)]] + [
        [method, *map(_with_deviation, rows)] for method, rows in found.curves.items()
    ]


def write_table(output: Path, found: Comparison) -> None:
    """A row for each seed, and then one whose seed is "mean"."""
    rows = []
    for record in found.as_json():
        seeds = record.pop("seeds")
        rows += [record | {"accuracy_std": None} | own for own in seeds] + [record | {"seed": "mean"}]
    header = list(dict.fromkeys(["method", "shots", "fraction", "seed", *rows[0]]))
    write_csv(output, header, [[row[name] for name in header] for row in rows])


def _with_deviation(row: Row) -> str:
    return percent(row.means["accuracy"]) + f" ± {100 * row.deviation:4.1f}" * (len(row.seeds) > 1)
