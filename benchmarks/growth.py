"""How `predict` and a fit grow with the job, and what large files cost. Run nothing else meanwhile.

MODEL is a classifier of the images in DATA/train.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import hardware, python, row, whyscan
from PIL import Image
from speed import IN_PYTHON, copies

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dicoms import dicom

# Each row is a mixture of two real rows of one class. The fit alone is timed.
FIT = """
import sys, time, pathlib, numpy as np
from whyscan.api.lessons import Lesson, Workshop
from whyscan.api.recipe import Recipe
from whyscan.api.surveying import Surveyed
from whyscan.classify.head import Head
from whyscan.data.layouts import read_dataset
from whyscan.encoders.features import Features
from whyscan.learn.examples import Examples
from whyscan.settings import Runtime

cases, number, recipe = read_dataset(pathlib.Path(sys.argv[1])).split("train"), int(sys.argv[2]), Recipe()
images, classes = Surveyed.of(cases, recipe.reading, cache=True), sorted({case.label for case in cases})
lesson = Lesson.of(recipe, classes, images, Workshop(recipe.backbone, Runtime()))
real, draw = lesson.examples(), np.random.default_rng(0)
first = draw.integers(len(real), size=number)
second = [draw.choice(np.flatnonzero(real.labels == label)) for label in real.labels[first]]
parts = {name: values[first] for name, values in vars(real.whole).items() if values is not None}
for name, values in parts.items():
    whole = getattr(real.whole, name)
    for place, other in enumerate(second):
        values[place] += draw.uniform(0, 0.5) * (whole[other] - values[place])
start = time.perf_counter()
Head.train(lesson.method, lesson.task, Examples(Features(**parts), real.labels[first], np.arange(number)))
print(time.perf_counter() - start)
""".strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("times", "memory"))
    arguments = parser.parse_args()
    model, images = arguments.model, sorted(arguments.data.glob("train/*/*"))
    print(hardware())
    for number in (5000, 50_000) * (arguments.only != "memory"):
        run = python("-c", FIT, arguments.data, number)
        row(f"Fitting on {number:,} rows", f"{float(run.output):.1f} s", f"{run.gigabytes:.1f} GB")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        large = Image.open(images[0]).convert("L").resize((3000, 3000), Image.Resampling.BICUBIC)
        grain = np.random.default_rng(0).integers(16, size=large.size, dtype=np.uint16)
        large.save(scratch / "large.jpg", quality=92)
        (scratch / "large.dcm").write_bytes(dicom(np.asarray(large, np.uint16) * 16 + grain))
        for file in (images[0], scratch / "large.jpg", scratch / "large.dcm") * (arguments.only != "memory"):
            for number in (1, 100):
                some = copies([file], number, scratch / f"{file.name}-{number}")
                runs = whyscan("predict", model, some, "--no-cache"), python("-c", IN_PYTHON, model, some)
                row(
                    f"{number} of {file.name}", *(f"{run.seconds:.1f} s" for run in runs), f"{runs[0].gigabytes:.2f} GB"
                )
        for number in (1000, 10_000) * (arguments.only != "times"):
            run = whyscan("predict", model, copies(images, number, scratch / str(number)), "--json", "--no-cache")
            row(f"`predict`, {number:,}", f"{run.seconds:.1f} s", f"{run.gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
