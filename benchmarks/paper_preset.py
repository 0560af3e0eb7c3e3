"""Whether `--preset paper` fits a few dozen of SLAKE's questions, when it is killed on the way and run again."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import hardware, row, whyscan

IMAGES, QUESTIONS_EACH = 6, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slake", type=Path)
    arguments, others = parser.parse_known_args()  # the others go to `train`
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        table, model = Path(scratch, "questions.csv"), Path(scratch, "model")
        os.environ["WHYSCAN_CACHE"] = scratch
        write_table(table, arguments.slake.resolve())
        train = ["train", str(table), "-o", str(model), "--preset", "paper", "--option", "checkpoint_seconds=120"]
        command, start = [sys.executable, "-m", "whyscan", *train, *others], time.perf_counter()
        with Path(scratch, "messages").open("w+") as messages:
            process = subprocess.Popen(command, stderr=messages)
            while process.poll() is None and not any(Path(scratch).glob("checkpoints/*/checkpoint.safetensors")):
                time.sleep(1)
            process.kill()
            process.wait()
            killed = time.perf_counter() - start
            messages.seek(0)
            print(*(line for line in messages if "will take" in line or "Error" in line), end="")
        resumed = whyscan(*train, *others)
        print(*(line for line in resumed.messages.splitlines() if "Resuming" in line))
        scores = whyscan("evaluate", model, table, "--json").json
    row("Questions", "Accuracy on them", "Blind", "Seconds until killed", "Seconds after", "Peak GB")
    shares = (f"{100 * scores[key]:.1f}" for key in ("accuracy", "blind_accuracy"))
    row(scores["n"], *shares, f"{killed:.0f}", f"{resumed.seconds:.0f}", f"{resumed.gigabytes:.1f}")


def write_table(table: Path, slake: Path) -> None:
    asked: dict[str, list[tuple[str, str]]] = {}
    for item in json.loads((slake / "train.json").read_bytes()):
        if item["q_lang"] == "en":
            asked.setdefault(item["img_name"], []).append((item["question"], item["answer"]))
    images = list(asked)[:: len(asked) // IMAGES][:IMAGES]
    rows = [(slake / "imgs" / image, *pair) for image in images for pair in asked[image][:QUESTIONS_EACH]]
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "question", "answer"), *rows])


if __name__ == "__main__":
    main()
