"""Milliseconds on one core to read a 3,000-pixel image and prepare it for the encoder, beside the encoder's own.

IMAGE is a radiograph. It is enlarged, and given a detector's noise so that it compresses as a real one does.
"""

import argparse
import io
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from measure import hardware, row
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.features import all_patches
from whyscan.images.read import fetch
from whyscan.settings import DEFAULT_BACKBONE

SIDE = 3000
CODECS = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=12),
}


def files(image: Path) -> dict[str, bytes]:
    large = np.asarray(Image.open(image).convert("F").resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    deep = (large * 16 + np.random.default_rng(0).normal(0, 20, large.shape)).clip(0, 4095).astype(np.uint16)
    made = {}
    for name, mode, kind in (("JPEG, grey", "L", "JPEG"), ("JPEG, colour", "RGB", "JPEG"), ("PNG", "L", "PNG")):
        Image.fromarray((deep // 16).astype(np.uint8)).convert(mode).save(file := io.BytesIO(), kind, quality=92)
        made[name] = file.getvalue()
    for syntax in (uid.ExplicitVRLittleEndian, *CODECS):
        tags = pydicom.Dataset()
        tags.SOPClassUID = uid.DigitalXRayImageStorageForPresentation
        tags.set_pixel_data(deep, "MONOCHROME2", 12)
        tags.WindowCenter, tags.WindowWidth = 2048, 4096
        tags.file_meta.TransferSyntaxUID = syntax
        if syntax in CODECS:
            tags.add_new("PixelData", "OB", encapsulate([bytes(CODECS[syntax](deep))]))
        tags.save_as(file := io.BytesIO(), enforce_file_format=True)
        made[f"DICOM, {syntax.keyword}"] = file.getvalue()
    return made


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    image = parser.parse_args().image
    backbone = Backbone.open(DEFAULT_BACKBONE)
    prepare, engine = backbone.facts.preprocessing, EngineChoice.make("cpu", "auto").load(backbone)
    encoder = milliseconds(partial(engine, prepare.resized(Image.open(image))[None], all_patches))
    print(hardware())
    row("The encoder", f"{encoder:.0f}", "")
    for name, data in files(image).items():
        reading = milliseconds(lambda data=data: prepare(fetch(data).picture(prepare.decoded_side)))
        row(name, f"{reading:.0f}", f"{reading / encoder:.2f}")


if __name__ == "__main__":
    main()
