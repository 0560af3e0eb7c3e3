"""One window for all CT in a set. Otherwise a model could tell the classes by how each was last displayed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whyscan.images.reading import Reading, Window
from whyscan.images.stack import Acquisition
from whyscan.progress import log


def with_common_window(reading: Reading, images: Sequence[Acquisition]) -> Reading:
    """The user's window, or else the one that most files state, or else their median range."""
    windows = [image.ct_window for image in images if image.ct_window]
    # A window applies to all NIfTI files, so none is chosen for a set in which some do not look like CT.
    unsure = any(image.kind == "NIfTI" and not image.ct_window for image in images)
    if reading.window and not (windows or unsure):
        log.warning("The window has no effect: no image is CT in DICOM, or NIfTI.")
    if reading.window or not windows:
        return reading
    if unsure:
        log.warning(
            "Only some of the NIfTI files look like CT, so each is scaled by itself. If all are, give --window."
        )
        return reading
    stated = Counter(image.ct_window for image in images if image.ct_window and image.states_window)
    common = max(sorted(stated), key=stated.__getitem__) if stated else Window(*np.median(windows, axis=0).tolist())
    if len(set(windows)) > 1:
        why = "the commonest" if stated else "their median range"
        log.info("The CT images' windows differ, so all get the window %s (%s). Choose with --window.", common, why)
    return replace(reading, window=common)
