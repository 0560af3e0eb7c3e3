"""A folder with all that the page works on. A spot, which any backbone sees, makes a picture's class likelier."""

import numpy as np
from dicoms import dicom, put
from PIL import ImageDraw
from tiny import picture, scan, write_questions, write_table

from whyscan.cli.main import app

MARKUP = "<img src=x onerror=window.planted=1>"
EACH = 20


def has_spot(colour, number):
    return number % 10 < (7 if colour == "red" else 3)


def spotted(colour, number, seed=0):
    image = picture(colour, 1000 * seed + number)
    if has_spot(colour, number):
        ImageDraw.Draw(image).rectangle((8, 6, 40, 34), "white")
    return image


def write_clinic(folder, siglip, small):
    """`scans` to train on, `new` to predict, a classifier that knows the spot, and an answerer."""
    rows = [("image", "spot")]
    for colour, label in (("red", "red"), ("blue", MARKUP)):
        (folder / "scans" / label).mkdir(parents=True)
        for number in range(EACH):
            spotted(colour, number).save(folder / (name := f"scans/{label}/{number:02}.png"))
            rows.append((name, "yes" if has_spot(colour, number) else "no"))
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
