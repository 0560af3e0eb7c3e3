"""How closely the int8 engine follows the float reference, and that a prediction depends on the image alone.

DATA holds the data sets `brain`, `pneumonia` and `caltech101`.
"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
from measure import hardware, row, whyscan

KINDS = {"Chest X-rays": "pneumonia", "Brain MRI": "brain", "Photographs": "caltech101"}
OF_EACH_KIND = 50
SAMPLES = {
    "pneumonia": ("--shots", 16),
    "brain": ("--shots", 16),
    "caltech101": ("--shots", 4, "--option", "views=2", "--limit", 600),
}


def cosines(data: Path, scratch: Path) -> None:
    found = []
    for kind, name in KINDS.items():
        images = sorted(path for path in (data / name).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
        images = random.Random(0).sample(images, OF_EACH_KIND)
        vectors = []
        for precision in ("auto", "float"):
            output = scratch / f"{name}-{precision}.npz"
            whyscan("embed", *images, "-o", output, "--precision", precision, "--device", "cpu")
            vectors.append(np.load(output)["embeddings"])
        found.append((vectors[0] * vectors[1]).sum(axis=1))
        row(f"{kind}: mean and least cosine", f"{found[-1].mean():.4f}, {found[-1].min():.4f}")
    row("All three: mean cosine", f"{np.mean(found):.4f}")


def decisions(brain: Path, scratch: Path) -> None:
    model = scratch / "model"
    whyscan("train", brain, "-o", model, "--device", "cpu")
    int8, reference = (
        whyscan("predict", model, brain / "test", "--json", "--device", "cpu", "--precision", precision).json
        for precision in ("auto", "float")
    )
    same = sum(ours["label"] == theirs["label"] for ours, theirs in zip(int8, reference, strict=True))
    row("Same decision in int8 and in float", f"{same} of {len(int8)} ({same / len(int8):.1%})")
    changes = []
    for item in sorted(int8, key=lambda item: item["probability"])[:10]:
        renamed = shutil.copy(item["path"], scratch / "renamed.png")
        [alone] = whyscan("predict", model, renamed, "--json", "--no-cache", "--device", "cpu").json
        changes += [abs(alone["probabilities"][name] - share) for name, share in item["probabilities"].items()]
    row("Largest change alone and renamed, in the 10 least sure images", f"{max(changes):.1e}")


def accuracies(data: Path) -> None:
    """Trained and scored in each engine, on few images, since float is slow."""
    found = []
    for kind, name in KINDS.items():
        options = ["--methods", "keep-cases", "--seeds", 1, "--device", "cpu", "--json", *SAMPLES[name]]
        runs = (whyscan("compare", data / name, *options, "--precision", precision) for precision in ("auto", "float"))
        found.append([100 * run.json[0]["accuracy"] for run in runs])
        row(f"{kind}: accuracy in int8 and in float", *(f"{one:.1f}" for one in found[-1]))
    row("All three: mean accuracy", *(f"{one:.1f}" for one in np.mean(found, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        cosines(data, Path(scratch))
        decisions(data / "brain", Path(scratch))
    accuracies(data)


if __name__ == "__main__":
    main()
