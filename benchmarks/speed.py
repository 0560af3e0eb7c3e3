"""Whole-process times, beside the peers in the same run. Run nothing else meanwhile.

DATA has `train` and `val` folders of JPEG or PNG. PEERS holds `probe.py` (transformers and scikit-learn) and
`engine.py` (OpenVINO, which must be installed). The run starts from an empty cache, and predictions use `--no-cache`.
"""

import argparse
import os
import shutil
import tempfile
from itertools import cycle
from pathlib import Path

from measure import Run, hardware, python, row, whyscan

IN_PYTHON = (
    "import sys, pathlib, whyscan;"
    "whyscan.load(sys.argv[1], cache=False).predict(sorted(pathlib.Path(sys.argv[2]).iterdir()))"
)


def show(work: str, ours: Run, peer: Run | None = None, name: str = "", times: float = 1) -> None:
    """whyscan's work is so many `times` the peer's."""
    beside = (f"{name} {peer.seconds:.1f} s", f"{times * peer.seconds / ours.seconds:.1f}x") if peer else ("", "")
    row(work, f"{ours.seconds:.1f} s", *beside, f"{ours.gigabytes:.2f}")


def copies(files: list[Path], number: int, folder: Path) -> Path:
    folder.mkdir()
    for place, file in zip(range(number), cycle(files)):
        shutil.copy(file, folder / f"{place:05}{file.suffix}")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--keep", type=Path, help="A new folder for the model")
    arguments = parser.parse_args()
    data, probe, engine = arguments.data, arguments.peers / "probe.py", arguments.peers / "engine.py"
    images = sorted(data.glob("*/*/*"))
    print(hardware())
    row("Work", "whyscan", "Peer", "Ratio", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["WHYSCAN_CACHE"] = str(scratch / "cache")
        model, theirs, graph = arguments.keep or scratch / "model", scratch / "peer.npz", scratch / "peer.xml"
        python(engine, "build", data, graph)  # also downloads the backbone, outside any timing
        built = whyscan("embed", images[0], "-o", scratch / "one.npz", "--no-cache")
        first = whyscan("train", data, "-o", scratch / "first")
        trained = len(list(data.glob("train/*/*")))
        views = 2 * trained + len(list(data.glob("val/*/*")))
        peer = python(probe, "train", data / "train", theirs)
        show(f"Building the engine, or {300 * peer.seconds / trained:.0f} s for 300 of the probe's images", built)
        show(f"First `train`, for each of its {views:,} views", first, peer, "probe", views / trained)
        show("Second `train`", whyscan("train", data, "-o", model))
        for number in (1, 100, 1000):
            some = copies(images[:: len(images) // number], number, scratch / str(number))
            ours, peer = whyscan("predict", model, some, "--no-cache"), python(probe, "predict", theirs, some)
            show(f"`predict`, {number:,}", ours, peer, "probe")
            show(f"In Python, {number:,}", python("-c", IN_PYTHON, model, some), peer, "probe")
        for _ in range(3):  # the closest race
            peer = python(engine, "embed", some, graph, scratch / "peer.npy")
            show("`predict`, 1,000", whyscan("predict", model, some, "--no-cache"), peer, "engine")
        show("`embed`, 1,000", whyscan("embed", some, "-o", scratch / "all.npz", "--no-cache"), peer, "engine")


if __name__ == "__main__":
    main()
