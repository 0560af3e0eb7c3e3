"""`read_image` against DCMTK's rendering, on the DICOM files in FOLDER... Needs DCMTK's `dcmj2pnm` and `dcmdjpls`.

DCMTK has no JPEG 2000 decoder, so those files are first unpacked by GDCM's `gdcmconv`.
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image

import whyscan


def rendered(path: Path, frame: int, scratch: Path) -> Image.Image | None:
    tags = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    syntax = getattr(tags.file_meta.get("TransferSyntaxUID"), "name", "")
    unpack = ["gdcmconv", "--raw"] if "2000" in syntax else ["dcmdjpls"] if "JPEG-LS" in syntax else None
    if unpack and subprocess.run([*unpack, path, path := scratch / "plain.dcm"], capture_output=True).returncode:
        return None
    shades = ["+Wl", "1"] if "VOILUTSequence" in tags else ["+Wi", "1"] if tags.get("WindowWidth") else ["+Wm"]
    # DCMTK does not look for the window in an enhanced file's functional groups.
    for group in (tags.get("SharedFunctionalGroupsSequence") or [])[:1]:
        for window in group.get("FrameVOILUTSequence", []):
            shades = ["+Ww", str(window.WindowCenter), str(window.WindowWidth)]
    command = ["dcmj2pnm", "--no-overlays", "+F", str(frame), *shades, path, scratch / "shown.pnm"]
    return None if subprocess.run(command, capture_output=True).returncode else Image.open(scratch / "shown.pnm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        outcomes: Counter[str] = Counter()
        for path in sorted(folder.glob("*.dcm")):
            try:
                ours = whyscan.read_image(path)
            except whyscan.UnreadableImageError as error:
                outcome, detail = "refused", error.cause
            else:
                with tempfile.TemporaryDirectory() as scratch:
                    theirs = rendered(path, ours.info.get("slice", (1,))[0], Path(scratch))
                    gap = np.abs(np.asarray(ours, float) - np.asarray(theirs.convert("RGB"))).mean() if theirs else None
                outcome = "read, but not by DCMTK" if gap is None else "agrees" if gap <= 1 else "differs"
                detail = f"by {gap:.1f} grey levels on average" if gap else ""
            outcomes[outcome] += 1
            if outcome != "agrees":
                print(f"{path.name}: {outcome} {detail}")
        print(f"{folder.name}: {dict(outcomes)}")


if __name__ == "__main__":
    main()
