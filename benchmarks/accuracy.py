"""Test accuracy of `whyscan train`, then `whyscan evaluate`, with default settings.

DATA holds the data sets `brain`, `pneumonia` and `caltech101`.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from measure import hardware, row, whyscan

# A data set, and the options of each run whose scores are averaged.
RUNS: dict[str, tuple[str, list[list[object]]]] = {
    "brain": ("brain", [[]]),
    "brain-16-shots": ("brain", [["--shots", 16, "--seed", seed] for seed in range(3)]),
    "brain-keep": ("brain", [["--method", "keep"]]),
    "brain-probe": ("brain", [["--method", "probe"]]),
    "brain-thorough": ("brain", [["--preset", "thorough"]]),
    "pneumonia": ("pneumonia", [[]]),
    "pneumonia-tenth": ("pneumonia", [["--fraction", 0.1, "--seed", seed] for seed in range(3)]),
    "caltech101": ("caltech101", [[]]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    print(hardware())
    row("Run", "Accuracy", "95% interval, or each seed", "Majority", "Balanced", "Calibration error", "Peak GB")
    for name in arguments.only:
        data, variants = arguments.data / RUNS[name][0], RUNS[name][1]
        scores, peak = [], 0.0
        for options in variants:
            with tempfile.TemporaryDirectory() as model:
                trained = whyscan("train", data, "-o", model, *options)
                scored = whyscan("evaluate", model, data, "--json")
            scores.append(scored.json)
            peak = max(peak, trained.gigabytes, scored.gigabytes)
        means = {
            key: mean(score[key] for score in scores)
            for key in ("accuracy", "majority_accuracy", "balanced_accuracy", "ece")
        }
        accuracy, majority, balanced = (f"{100 * value:.1f}" for value in list(means.values())[:3])
        spread = " to ".join(f"{100 * end:.1f}" for end in scores[0]["accuracy_interval"])
        if len(scores) > 1:
            spread = ", ".join(f"{100 * score['accuracy']:.1f}" for score in scores)
        row(name, accuracy, spread, majority, balanced, f"{means['ece']:.3f}", f"{peak:.1f}")


if __name__ == "__main__":
    main()
