"""How often a heat map's peak lies in the lesion. Usage: pointing.py DATA/slake [SPLIT]"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from grad_cam import GradCam
from measure import row, whyscan
from PIL import Image, ImageFilter
from scipy.ndimage import binary_dilation, binary_fill_holes

from whyscan import Classifier, load, read_image

# Grey levels in SLAKE's masks: oedema and tumours, liver cancer, lung cancer.
LESIONS = {"brain": (95, 140, 185), "liver": (175,), "lung": (245,)}


def hits(heat: np.ndarray, mask: np.ndarray) -> bool:
    return bool(mask.flat[heat.argmax()])


def demo() -> None:
    """The drawings' own colours say where the lesion, the blue patch and the dots are."""
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        whyscan("demo", "-o", folder)
        model = load(Path(folder, "model"))
        for path in sorted(Path(folder).glob("images/*/*/*.png")):
            pixels, explained = np.asarray(read_image(path), float), model.explain(path)
            lesion = binary_fill_holes(np.abs(pixels - np.median(pixels[:16], axis=(0, 1))).max(axis=2) > 40)
            found[f"the verdict, in the lesion ({path.parts[-3]})"].append(hits(explained.heatmap, lesion))
            places = {
                "a blue patch": pixels[..., 2] > pixels[..., 0],
                "black dots": binary_dilation(pixels[..., 0] < 60, iterations=12),
                "a ragged border": binary_dilation(lesion, iterations=12) & binary_dilation(~lesion, iterations=12),
            }
            for name, heat in explained.finding_heats.items():
                found[f"{name}, at that finding"].append(hits(heat.at(explained.sight.size), places[name]))
    for name, own in sorted(found.items()):
        row(f"Demo: {name}", f"{sum(own)} of {len(own)}")


def read_slake(folder: Path) -> dict[str, list[tuple[Path, str, str, np.ndarray]]]:
    """For CT and MRI with masks, and for X-rays with boxes: each image's split, its kind of lesion and its mask."""
    found = defaultdict(list)
    for split in ("train", "validate", "test"):
        rows = json.loads((folder / f"{split}.json").read_text("utf-8"))
        for name, site in sorted({one["img_name"]: one["location"] for one in rows if one["q_lang"] == "en"}.items()):
            image = folder / "imgs" / name
            size = Image.open(image).size
            if (file := image.with_name("mask.png")).exists():
                levels = np.asarray(Image.open(file).convert("L").resize(size, Image.Resampling.NEAREST))
                masks = {kind: np.isin(levels, values) for kind, values in LESIONS.items()}
                kind = max(masks, key=lambda kind: masks[kind].sum())
                for task in ("heads" if site.startswith("Brain") else "bodies", "all sites in one model"):
                    found[task].append((image, split, kind if masks[kind].mean() > 2e-4 else "none", masks[kind]))
            else:
                ((kind, (left, top, width, height)),) = json.loads(image.with_name("detection.json").read_text())[
                    0
                ].items()
                mask = np.zeros(size[::-1], bool)
                mask[int(top) : int(top + height), int(left) : int(left + width)] = True
                found["X-ray boxes, 8 classes"].append((image, split, kind, mask))
    return found


def slake(name: str, images: list[tuple[Path, str, str, np.ndarray]], split: str) -> None:
    """Both learn from the classes alone. Every image with a lesion counts, whatever the verdict."""
    paths = [path for path, own, _, _ in images if own == "train"]
    kinds = [kind for _, own, kind, _ in images if own == "train"]
    labels = ["lesion" if kind in LESIONS else kind for kind in kinds]
    model, peer, found = Classifier().fit(paths, labels), GradCam(paths, labels), []
    for path, _, _, mask in (image for image in images if image[1] == split and image[2] != "none"):
        ours, picture = model.explain(path), read_image(path)
        pointed = hits(ours.heatmap, mask), hits(peer.heatmap(picture), mask), mask[len(mask) // 2, mask.shape[1] // 2]
        soft = picture.filter(ImageFilter.GaussianBlur(picture.width / 20))
        shares = dict(
            zip(model.classes_, model.predict_proba([np.where(mask[..., None], soft, picture)])[0], strict=True)
        )
        found.append((*pointed, ours.score, np.log(shares[ours.label] / shares[ours.against])))
    *pointed, score, without = np.sum(found, axis=0)
    row(f"SLAKE: {name}", len(found), *map(int, pointed), f"{without / score:.0%}")


def main(folder: Path, split: str = "test") -> None:
    row("Images", "n", "whyscan", "Grad-CAM", "The centre", "Score left with the lesion blurred")
    for name, images in read_slake(folder).items():
        slake(name, images, split)
    if split == "test":
        demo()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
