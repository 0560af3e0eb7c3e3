"""LaPA's ablations: `--method lapa` with one setting changed at a time, on a set of questions such as SLAKE."""

import argparse
import tempfile
from pathlib import Path

from measure import hardware, row, whyscan

WEIGHTS = (0.01, 0.1, 1)
# Each of the paper's tables, and the options of each of its rows.
TABLES: dict[str, dict[str, list[str]]] = {
    "table-2": {
        "baseline": ["latent_prompt=false"],
        "with the latent prompt": ["eta=0", "prior_knowledge=false"],
        "and the consistency loss": ["prior_knowledge=false"],
        "and prior knowledge": [],
    },
    "table-3": {order: [f"order={order}"] for order in ("image-first", "language-first")},
    "table-4": {f"{size} tokens": [f"prompt_size={size}"] for size in (4, 8, 16, 32, 64, 128, 256)},
    "table-5": {f"eta {eta}": [f"eta={eta}"] for eta in (0.01, 0.05, 0.1, 0.5, 1)},
    "figure-3": {f"theta {t}, beta {b}": [f"theta={t}", f"beta={b}"] for t in WEIGHTS for b in WEIGHTS},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", choices=TABLES, default="table-2")
    parser.add_argument("--seeds", type=int, default=1)
    arguments, others = parser.parse_known_args()  # the others go to `train`, such as --preset paper
    print(hardware())
    row("Run", "Seed", "Open", "Closed", "Overall", "95% interval", "Seconds to train")
    for name, settings in TABLES[arguments.table].items():
        # Calibration changes no answer, so no fold is spent on it.
        options = [word for setting in ("folds=0", *settings) for word in ("--option", setting)]
        for seed in range(arguments.seeds):
            with tempfile.TemporaryDirectory() as model:
                trained = whyscan(
                    "train", arguments.data, "-o", model, "--method", "lapa", "--seed", seed, *options, *others
                )
                scores = whyscan("evaluate", model, arguments.data, "--json").json
            shares = (f"{100 * (scores[key] or 0):.1f}" for key in ("open", "closed", "accuracy"))
            interval = " to ".join(f"{100 * end:.1f}" for end in scores["accuracy_interval"])
            row(name, seed, *shares, interval, f"{trained.seconds:.0f}")


if __name__ == "__main__":
    main()
