"""Answerers with default settings: test accuracy, the time to train, and the time to answer.

DATA holds the data sets `slake` and `vqa-rad`.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median
from timeit import timeit

from measure import hardware, row, whyscan
from PIL import Image

QUESTIONS = ("Which organ is largest?", "Is this a CT?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="A new folder for the models")
    arguments = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        models = arguments.keep or Path(scratch)
        for name in ("slake", "vqa-rad"):
            accuracy(arguments.data / name, models / name)
        agreement(arguments.data / "slake", models / "slake")
        asking(arguments.data / "slake", models / "slake", Path(scratch))


def accuracy(data: Path, model: Path) -> None:
    whyscan("train", data, "-o", model, "--option", "head_weight=0", "--option", "folds=0")  # encodes the images
    trained = whyscan("train", data, "-o", model, "--force")
    scored = whyscan("evaluate", model, data, "--json")
    weight = json.loads((model / "model.json").read_bytes())["options"]["head_weight"]
    print(f"\n{data.name}: {trained.seconds:.0f} s, {max(trained.gigabytes, scored.gigabytes):.1f} GB, w = {weight}")
    print(
        trained.output,
        {key: scored.json[key] for key in ("ece", "by_status", "unseen_answers", "seen_questions")},
    )
    row("Questions", "n", "Accuracy", "95% interval", "Blind")
    for name, part in ({"all": scored.json} | scored.json["parts"]).items():
        if part:
            interval = " to ".join(f"{100 * end:.1f}" for end in part["accuracy_interval"])
            row(name, part["n"], f"{100 * part['accuracy']:.1f}", interval, f"{100 * part['blind_accuracy']:.1f}")


def agreement(slake: Path, model: Path) -> None:
    runs = [
        whyscan("predict", model, slake / "test.json", "--json", *more)
        for more in (["--no-cache"], [], ["--precision", "float"])
    ]
    same = sum(one["answer"] == other["answer"] for one, other in zip(runs[0].json, runs[2].json, strict=True))
    print(f"\npredict, {len(runs[0].json)} questions: {runs[0].seconds:.1f} s, or {runs[1].seconds:.1f} s once encoded")
    print(f"The same answer in float: {same}")


def asking(slake: Path, model: Path, scratch: Path) -> None:
    """Each image is given other bytes, so that no cache has it."""
    from whyscan import load

    images = []
    for number, source in enumerate(sorted(slake.glob("imgs/*/source.jpg"))[::30]):
        images.append(scratch / f"{number}.jpg")
        Image.open(source).save(images[-1], quality=95, comment=str(time.time()))
    row("Asked", "First question", "Second question", "Ratio")
    first, second = (whyscan("ask", model, images[0], question).seconds for question in QUESTIONS)
    row("whyscan ask", f"{first:.1f} s", f"{second:.1f} s", f"{second / first:.2f}")
    answerer, times = load(model), []
    for image in images[1:]:
        for question in QUESTIONS:
            start = time.perf_counter()
            answerer.ask(image, question)
            times.append(time.perf_counter() - start)
    for name, first, second in (
        ("Python, just loaded", *times[:2]),
        ("Python, warm", median(times[2::2]), median(times[3::2])),
    ):
        row(name, f"{1000 * first:.0f} ms", f"{1000 * second:.0f} ms", f"{second / first:.2f}")
    answerer.set_params(cache=False).ask(images[0], QUESTIONS[0])
    asked, explained = (
        1000 * median(timeit(lambda image=image, call=call: call(image, QUESTIONS[0]), number=1) for image in images)
        for call in (answerer.ask, lambda *pair: answerer.explain(*pair).heatmap)
    )
    print(f"ask: {asked:.0f} ms. explain with its heat map: {explained:.0f} ms")


if __name__ == "__main__":
    main()
