"""`whyscan serve` under load, and its warm times beside the encoder's own. Run nothing else meanwhile.

MODEL is a classifier, and IMAGES a folder of class folders.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil
from measure import hardware, row, whyscan

from whyscan.api.model import Model
from whyscan.api.models import open_model
from whyscan.encoders.opening import open_encoder
from whyscan.parallel import numpy_on_one_thread
from whyscan.settings import Runtime

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from served import Served, served

BAD = (b"", b"<html>", b"no picture")


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def retraining(server: Served, images: Path) -> None:
    """The first training encodes, and the second finds all in the cache."""
    for name in ("Training", "Training again, with its report"):
        start = time.perf_counter()
        server.done("train", data={"path": str(images)})
        row(name, f"{time.perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("images", type=Path)
    arguments = parser.parse_args()
    folder, images = arguments.model.resolve(), arguments.images.resolve()
    wanted, model = whyscan("predict", folder, images, "--json").json, open_model(folder)
    assert isinstance(model, Model)
    encoder = open_encoder(model.backbone, Runtime(), model.description.reading, upper=model.head.reads_upper_layers)
    files = [Path(one["path"]) for one in wanted]
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch, served(scratch, folder, "--root", images) as server:
        times = []
        for file in files[:: len(files) // 60]:
            pixels = encoder.pixels([file])
            with numpy_on_one_thread():
                own = milliseconds(encoder._run, pixels)
            times.append(
                [own, *(milliseconds(server.upload, route, file) for route in ("predict", "explain", "explain"))]
            )
        own, *others = map(median, zip(*times, strict=True))
        row("The encoder alone", f"{own:.0f} ms", "")
        for name, taken in zip(("Prediction", "Explanation", "The same again"), others, strict=True):
            row(name, f"{taken:.0f} ms", f"{taken / own:.2f}")

        def is_right(number: int) -> bool:
            theirs = wanted[number % len(wanted)]
            if number % 10 == 0:
                data = (*BAD, Path(theirs["path"]).read_bytes()[:900])[number // 10 % 4]
                reply = server.upload("predict", data, "bad.jpg")
                return reply.status_code == 422 and bool(reply.json()["error"])
            ours = server.upload("predict", Path(theirs["path"])).json()
            gap = abs(ours["probability"] - theirs["probability"])
            return (ours["label"], ours["status"]) == (theirs["label"], theirs["status"]) and gap < 1e-6

        process = psutil.Process(server.process.pid)
        with ThreadPoolExecutor(8) as clients:
            start, right, memory = time.perf_counter(), 0, [process.memory_info().rss]
            for first in range(0, 400, 100):
                right += sum(clients.map(is_right, range(first, first + 100)))
                memory.append(process.memory_info().rss)
        row("8 clients", f"{right} of 400 right", f"{time.perf_counter() - start:.1f} s")
        row("MB, before and after each hundred", *(round(size / 1e6) for size in memory))

        job, times = server.post("/api/train", json={"data": {"path": str(images)}}).json(), []
        while len(times) < 100 and server.get(f"/api/jobs/{job['id']}").json()["state"] == "running":
            times.append([milliseconds(server.get, "/"), milliseconds(server.upload, "predict", files[len(times)])])
        for name, taken in zip(("page", "prediction"), zip(*times, strict=True), strict=True):
            row(f"A {name} during training", f"{median(taken):.0f} ms", f"at worst {max(taken):.0f} of {len(taken)}")
        row("Cancelling", f"{milliseconds(server.delete, '/api/jobs/' + job['id']):.0f} ms")
        retraining(server, images)


if __name__ == "__main__":
    main()
