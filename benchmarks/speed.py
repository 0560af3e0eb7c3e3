"""Whole-process times, beside a peer in the same run. Run nothing else meanwhile.

DATA has `train` and `test` folders. PEER is a script with `train FOLDER MODEL.npz --shots N` and
`predict MODEL.npz PATH`. The run starts from an empty cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measure import Run, hardware, python, row, whyscan

IN_PYTHON = (
    "import sys, pathlib, whyscan;"
    "whyscan.load(sys.argv[1], cache=False).predict(sorted(pathlib.Path(sys.argv[2]).glob('*/*')))"
)


def show(work: str, ours: Run, peer: Run | None = None) -> None:
    beside = (f"{peer.seconds:.1f} s", f"{peer.seconds / ours.seconds:.1f}x") if peer else ("", "")
    row(work, f"{ours.seconds:.1f} s", *beside, f"{ours.gigabytes:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer", type=Path)
    arguments = parser.parse_args()
    data, peer = arguments.data, arguments.peer
    images = sorted(data.glob("test/*/*"))
    print(hardware())
    row("Work", "whyscan", "Peer", "Ratio", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["WHYSCAN_CACHE"] = str(scratch / "cache")
        model, theirs = scratch / "model", scratch / "peer.npz"
        python(peer, "train", data / "train", theirs, "--shots", 2)  # also downloads the backbone, outside any timing
        show("Build the engine", whyscan("embed", images[0], "-o", scratch / "one.npz", "--no-cache"))
        show("First `train`", whyscan("train", data, "-o", scratch / "first"))
        show("Second `train`", whyscan("train", data, "-o", model))
        one = whyscan("predict", model, images[0], "--no-cache")
        show("`predict`, 1 image", one, python(peer, "predict", theirs, images[0]))
        for_all = python(peer, "predict", theirs, data / "test")
        show(f"`predict`, {len(images)} images", whyscan("predict", model, data / "test", "--no-cache"), for_all)
        show("The same in Python", python("-c", IN_PYTHON, model, data / "test"), for_all)


if __name__ == "__main__":
    main()
