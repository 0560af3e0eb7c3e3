"""What `whyscan check` finds, and how its time grows. Run nothing else meanwhile.

DATA holds the data sets `brain`, `brain-copies`, `pneumonia` and `caltech101`.
"""

import argparse
import io
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import hardware, row, whyscan
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

SETS = ("brain", "pneumonia", "caltech101")
PLANTED = 100


def saved_again(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def noisy(image: Image.Image) -> Image.Image:
    noise = np.random.default_rng(0).normal(0, 10, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def lettered(image: Image.Image) -> Image.Image:
    size = max(10, max(image.size) // 36)
    ImageDraw.Draw(image).text((size, size), "DOE^JANE 1961-03-04", "white", ImageFont.load_default(size))
    return image


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "saved again": saved_again,
    "halved": lambda image: image.reduce(2),
    "flipped": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned 20°": lambda image: image.rotate(20, Image.Resampling.BILINEAR),
    "turned, on a larger canvas": lambda image: image.rotate(20, Image.Resampling.BILINEAR, expand=True),
    "1.3 times as bright": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "0.6 times as bright": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    "noisy": noisy,
    "lettered": lettered,
}


def as_published(data: Path) -> None:
    row("Data", "Test images flagged as copies", "Flagged for text", "Acquisition alone", "Majority")
    for name in ("brain-copies", *SETS):
        found = whyscan("check", data / name, "--json").json
        tests, shortcut = sum(found["splits"]["test"].values()), found["shortcut"]
        leaks = sum("val" not in Path(leak["path"]).relative_to(data).parts for leak in found["leaks"])
        text = f"{len(found['burnt_in_text'])} of {shortcut['n']}"
        row(name, f"{leaks} of {tests}", text, f"{shortcut['accuracy']:.1%}", f"{shortcut['majority_accuracy']:.1%}")


def planted(data: Path) -> None:
    """Each change goes to other originals, so that no copy is found by way of another."""
    row(f"Found, of {PLANTED}", *CHANGES)
    for name in SETS:
        paths = sorted(path for path in (data / name).rglob("*") if path.suffix in (".jpg", ".jpeg"))
        paths = random.Random(1).sample(paths, PLANTED * len(CHANGES))
        with tempfile.TemporaryDirectory() as folder:
            for number, (path, change) in enumerate(zip(paths, list(CHANGES) * PLANTED, strict=True)):
                image = Image.open(path).convert("RGB")
                for place, picture in (("train", image.copy()), ("test", CHANGES[change](image))):
                    Path(folder, place, change).mkdir(parents=True, exist_ok=True)
                    picture.save(Path(folder, place, change, f"{number}.bmp"))
            found = whyscan("check", folder, "--json", "--no-cache").json
        copies = [Path(leak["path"]).parent.name for leak in found["leaks"]]
        texts = sum(Path(path).parts[-3:-1] == ("test", "lettered") for path in found["burnt_in_text"])
        row(name, *map(copies.count, list(CHANGES)[:-1]), texts)


def growth() -> None:
    row("Images of 64 by 64 pixels", "Seconds", "Peak GB", "Planted copies found")
    for images in (5000, 50_000):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(images):
                is_copy = number % 100 == 99  # a test image, which mirrors the image before it
                blobs = np.random.default_rng(number - is_copy).integers(0, 256, (12, 12), np.uint8)
                picture = Image.fromarray(blobs[:, ::-1] if is_copy else blobs)
                path = Path(folder, "test" if is_copy else "train", "ab"[number // 2 % 2], f"{number}.jpg")
                path.parent.mkdir(parents=True, exist_ok=True)
                picture.resize((64, 64), Image.Resampling.BICUBIC).save(path)
            run = whyscan("check", folder, "--json", "--no-cache")
        row(f"{images:,}", f"{run.seconds:.1f}", f"{run.gigabytes:.1f}", f"{len(run.json['leaks'])} of {images // 100}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(hardware())
    as_published(data)
    planted(data)
    growth()


if __name__ == "__main__":
    main()
