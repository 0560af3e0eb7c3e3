"""`predict` on CUDA beside plain transformers, as whole processes, and its agreement with the CPU.

IMAGES has a folder for each class. Its files are copied until there are enough.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from measure import hardware, python, row, whyscan
from speed import copies

from whyscan.settings import DEFAULT_BACKBONE

PLAIN = """
import pathlib, sys, time, torch, transformers
from PIL import Image
backbone, folder, dtype = sys.argv[1:]
tower = transformers.AutoModel.from_pretrained(backbone, dtype=dtype).vision_model.cuda()
processor = transformers.AutoImageProcessor.from_pretrained(backbone)
paths = sorted(pathlib.Path(folder).iterdir())
with torch.inference_mode():
    for start in range(0, len(paths), 64):
        pixels = processor([Image.open(path).convert("RGB") for path in paths[start : start + 64]], return_tensors="pt")
        tower(pixel_values=pixels.pixel_values.to("cuda", tower.dtype)).pooler_output.cpu()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    arguments = parser.parse_args()
    images, backbone = arguments.images, arguments.backbone
    print(hardware(), "and", torch.cuda.get_device_name())
    with tempfile.TemporaryDirectory() as name:
        scratch, files = Path(name), sorted(images.glob("*/*"))
        model = scratch / "model"
        whyscan("train", images, "-o", model, "--backbone", backbone, "--shots", 40, "--option", "layers=all")
        gpu, cpu = (
            whyscan("predict", model, images, "--json", *options).json
            for options in (["--device", "cuda"], ["--device", "cpu", "--precision", "float"])
        )
        same = sum(ours["label"] == theirs["label"] for ours, theirs in zip(gpu, cpu, strict=True))
        gap = np.max([abs(ours["probability"] - theirs["probability"]) for ours, theirs in zip(gpu, cpu, strict=True)])
        row("Same decision as the CPU's float", f"{same} of {len(gpu)}", f"largest change in a probability: {gap:.4f}")
        row("Images", "whyscan", "transformers, float32", "float16", "Ratio to the faster")
        for number in (1000, 10_000):
            folder = copies(files, number, scratch / str(number))
            ours = whyscan("predict", model, folder, "--json", "--no-cache", "--device", "cuda").seconds
            plain = [python("-c", PLAIN, backbone, folder, dtype).seconds for dtype in ("float32", "float16")]
            row(number, *(f"{seconds:.1f} s" for seconds in (ours, *plain)), f"{min(plain) / ours:.1f}x")


if __name__ == "__main__":
    main()
