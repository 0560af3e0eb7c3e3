"""The cached-feature methods at 1, 4 and 16 shots, by `whyscan compare` on the test splits, and their mean.

DATA holds the data sets `brain`, `pneumonia` and `caltech101`.
"""

import argparse
from pathlib import Path
from statistics import mean

from measure import hardware, row, whyscan

SETS, SHOTS = ("brain", "pneumonia", "caltech101"), (1, 4, 16)
METHODS = ("keep-cases", "keep", "probe", "zero-shot", "tip-adapter", "tip-adapter-f", "gda", "proker", "graph-adapter")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, found = parser.parse_args().data, {}
    print(hardware())
    for name in SETS:
        options = ["--methods", ",".join(METHODS), "--shots", ",".join(map(str, SHOTS)), "--json"]
        run = whyscan("compare", data / name, *options)
        print(f"{name}: {run.seconds:.0f} s.", *(line for line in run.messages.splitlines() if "will take" in line))
        found |= {(one["method"], name, one["shots"]): 100 * one["accuracy"] for one in run.json}
    row("Method", *SETS, "Mean")
    for method in METHODS:
        each = [[found[method, name, shots] for shots in SHOTS] for name in SETS]
        row(
            f"`{method}`",
            *(" / ".join(f"{one:.1f}" for one in own) for own in [*each, map(mean, zip(*each, strict=True))]),
        )


if __name__ == "__main__":
    main()
