"""Whether explanations add up, are faithful and are quick. Usage: explanations.py DATA/brain [SPLIT]"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from grad_cam import GradCam
from measure import hardware, row
from PIL import Image, ImageFilter

import whyscan

IMAGES, SHUFFLED, TIMED = 100, 30, 15
BLUR, PATCH = 8, 16  # pixels


def blurred(picture: Image.Image, heat: np.ndarray) -> Image.Image:
    """Exactly a tenth, also where the map has ties."""
    hot = np.zeros(heat.size, bool)
    hot[np.argsort(-heat, axis=None, kind="stable")[: heat.size // 10]] = True
    soft = picture.filter(ImageFilter.GaussianBlur(BLUR))
    return Image.fromarray(np.where(hot.reshape(*heat.shape, 1), soft, picture))


def gaps(logits: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return -np.diff(np.take_along_axis(logits, pairs, axis=1))[:, 0]


def faithfulness(model: whyscan.Classifier, peer: GradCam, pictures: list[Image.Image], found: list) -> None:
    draw, number = np.random.default_rng(0), list(model.classes_).index
    pairs = np.array([(number(one.label), number(one.against)) for one in found])
    before = gaps(np.log(model.predict_proba(pictures)), pairs)
    sums = [one.base + sum(part.value for part in one.contributions) for one in found]
    left = max(abs(one.contributions[-1].value) for one in found)
    print(
        f"Sums are within {np.abs(sums - before).max():.1e} of predict_proba's, and appearance is at most {left:.1e}."
    )

    def scattered(size: tuple[int, int]) -> np.ndarray:
        values = draw.random((size[1] // PATCH, size[0] // PATCH), "f4")
        return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.NEAREST))

    maps = {
        "The hottest tenth": [one.heatmap for one in found],
        "The same shape at a random place": [
            np.roll(one.heatmap, draw.integers(10**6, size=2), (0, 1)) for one in found
        ],
        "A tenth of the patches, at random": [scattered(picture.size) for picture in pictures],
        "Grad-CAM's hottest tenth": [peer.heatmap(picture) for picture in pictures],
    }
    row("Blurred", "Fall in the score", "Standard error", "Share of the score")
    for name, own in maps.items():
        changed = list(map(blurred, pictures, own, strict=True))
        falls = before - gaps(np.log(model.predict_proba(changed)), pairs)
        row(name, f"{falls.mean():.2f}", f"{falls.std() / len(falls) ** 0.5:.2f}", f"{falls.sum() / before.sum():.0%}")
    pairs = np.argsort(-peer.logits(pictures))[:, :2]
    before = gaps(peer.logits(pictures), pairs)
    falls = before - gaps(peer.logits(changed), pairs)
    row(
        "The same, in the probe's own score",
        f"{falls.mean():.2f}",
        f"{falls.std() / len(falls) ** 0.5:.2f}",
        f"{falls.sum() / before.sum():.0%}",
    )


def shuffling(paths: list[Path], labels: list[str], pictures: list[Image.Image], found: list) -> None:
    for name, other in (
        ("shuffled labels", whyscan.Classifier().fit(paths, random.Random(0).sample(labels, len(labels)))),
        ("the true labels of every other image", whyscan.Classifier().fit(paths[::2], labels[::2])),
    ):
        maps = zip(found, map(other.explain, pictures[:SHUFFLED]), strict=False)
        alike = [np.corrcoef(one.heatmap.ravel(), two.heatmap.ravel())[0, 1] for one, two in maps]
        print(f"Mean correlation with the maps of a model of {name}: {np.mean(alike):.2f}")


def cost(model: whyscan.Classifier, pictures: list[Image.Image]) -> None:
    model.set_params(cache=False).predict(pictures[:1])
    row("Image", "predict, ms", "explain with its heat map, ms", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for side in (224, 3000):
            times = []
            for picture in pictures[:TIMED]:
                picture.resize((side, side)).save(file := Path(folder, "image.jpg"))
                start = time.perf_counter()
                model.predict([file])
                middle = time.perf_counter()
                assert model.explain(file).heatmap.shape == (side, side)
                times.append((middle - start, time.perf_counter() - middle))
            predicting, explaining = 1000 * np.median(times, axis=0)
            row(f"{side} pixels", f"{predicting:.0f}", f"{explaining:.0f}", f"{explaining / predicting:.1f}")


def main(data: Path, split: str = "test") -> None:
    print(hardware())
    paths = sorted(data.glob("train/*/*"))
    labels = [path.parent.name for path in paths]
    pictures = list(map(whyscan.read_image, random.Random(0).sample(sorted(data.glob(f"{split}/*/*")), IMAGES)))
    model = whyscan.Classifier().fit(paths, labels)
    found = list(map(model.explain, pictures))
    cost(model, pictures)
    faithfulness(model, GradCam(paths, labels), pictures, found)
    shuffling(paths, labels, pictures, found)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
