"""A folder with all that the page works on. A spot, which any backbone sees, makes a picture's class likelier."""

import numpy as np
from dicoms import dicom, put
from PIL import Image, ImageDraw
from tiny import picture, scan, write_questions, write_table

from whyscan.cli.main import app

MARKUP = "<img src=x onerror=window.planted=1>"
EACH = 20


def has_spot(colour, number):
    return number % 10 < (7 if colour == "red" else 3)


def spotted(colour, number, seed=0):
    """Its grain keeps it from being a copy of the others."""
    image = picture(colour, seed := 1000 * seed + number)
    if has_spot(colour, number):
        ImageDraw.Draw(image).rectangle((8, 6, 40, 34), "white")
    grain = scan([seed, len(colour)], image.size)[..., None] // 3
    return Image.fromarray((np.asarray(image) * 0.66 + grain).astype(np.uint8))


def write_clinic(folder, siglip, small):
    """`scans` to train on, `new` to predict, a classifier that knows the spot, and an answerer."""
    rows = [("image", "spot")]
    for colour, label in (("red", "red"), ("blue", MARKUP)):
        for split, numbers in (("train", EACH), ("test", 3)):
            (folder / "scans" / split / label).mkdir(parents=True)
            for number in range(numbers):
                spotted(colour, number, numbers).save(folder / (name := f"scans/{split}/{label}/{number:02}.png"))
                rows += [(name, "yes" if has_spot(colour, number) else "no")] * (split == "train")
    write_table(folder / "ticks.csv", rows)
    put(folder / "new" / "grey.dcm", dicom(scan(0).astype(np.uint16)))
    put(folder / "new" / "empty.png", b"")
    for number in range(24):
        spotted(("red", "blue")[number % 2], number, 1).save(folder / "new" / f"{number:02}.png")
    spotted("red", 0, 2).save(folder / "new" / f"={MARKUP}.png")
    knowing = ["--annotations", folder / "ticks.csv", "--backbone", siglip, "--option", "steps=10"]
    for words in (
        ["train", folder / "scans", "-o", folder / "model", *knowing],
        ["train", write_questions(folder / "asked"), "-o", folder / "answerer", *small],
    ):
        assert not app([*map(str, words)], standalone_mode=False)
    return folder
