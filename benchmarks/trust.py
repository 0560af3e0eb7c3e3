"""Whether a model knows when it does not know. Usage: trust.py DATA [SPLIT]"""

import random
import sys
from pathlib import Path

import numpy as np
from measure import row

from whyscan import Classifier
from whyscan.learn.metrics import confidence_error

SEEDS, STRANGERS = 3, 300


def images(folder: Path, most: int | None = None, seed: int = 0) -> list[Path]:
    found = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    return random.Random(seed).sample(found, most) if most else found


def fit(paths: list[Path]) -> Classifier:
    return Classifier().fit(paths, [path.parent.name for path in paths])


def judged(model: Classifier, paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    return model.predict(paths) == [path.parent.name for path in paths], model.predict_status(paths)


def statuses(data: Path, split: str) -> None:
    brain, scored = data / "brain" / "train", images(data / "brain" / split)
    strangers = images(data / "pneumonia" / "test", STRANGERS), images(data / "caltech101", STRANGERS)
    row("Brain", "Calibration error", "Errors", "ok", "Errors among ok", "unfamiliar", "X-rays", "Photos")
    samples = {"all images": images(brain)} | {
        f"16 shots, seed {seed}": [path for folder in sorted(brain.iterdir()) for path in images(folder, 16, seed)]
        for seed in range(SEEDS)
    }
    for name, paths in samples.items():
        right, status = judged(model := fit(paths), scored)
        shares = [1 - right.mean(), np.mean(status == "ok"), 1 - right[status == "ok"].mean()]
        shares += [np.mean(own == "unfamiliar") for own in (status, *map(model.predict_status, strangers))]
        error = confidence_error(model.predict_proba(scored).max(axis=1), right)
        row(name, f"{error:.3f}", *(f"{share:.1%}" for share in shares))


def rare_classes(data: Path, split: str) -> None:
    row("Common", "Rare", "Images", "Rare and wrong", "Rare, wrong and ok", "In the worst draw", "ok, of both")
    pairs = [("brain", "glioma", "meningioma"), ("brain", "meningioma", "glioma")]
    pairs += [("pneumonia", *names) for names in _both_ways(data / "pneumonia" / "train")]
    for name, common, rare in pairs:
        scored = [images(data / name / split / own) for own in (common, rare)]
        for size in (15, 50):
            found = []
            for seed in range(SEEDS):
                train = data / name / "train"
                model = fit(images(train / common, 10 * size, seed) + images(train / rare, size, seed))
                (_, others), (right, status) = (judged(model, paths) for paths in scored)
                found.append(
                    (1 - right.mean(), np.mean(~right & (status == "ok")), np.mean(np.append(others, status) == "ok"))
                )
            wrong, missed, ok = np.array(found).T
            shares = wrong.mean(), missed.mean(), missed.max(), ok.mean()
            row(common, rare, f"{10 * size} and {size}", *(f"{share:.1%}" for share in shares))


def _both_ways(folder: Path) -> list[list[str]]:
    names = sorted(path.name for path in folder.iterdir())
    return [names, names[::-1]]


if __name__ == "__main__":
    for measure in (statuses, rare_classes):
        measure(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else "test")
