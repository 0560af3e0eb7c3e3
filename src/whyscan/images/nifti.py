"""NIfTI volumes, as axial slices in the radiological view."""

import gzip
import io
import logging
import math
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from PIL import Image

from whyscan.arrays import Array
from whyscan.images.grey import ct_range, to_bytes, windowed
from whyscan.images.pixels import PictureError, check_size, from_array
from whyscan.images.reading import Window
from whyscan.images.signatures import GZIP
from whyscan.images.stack import Acquisition, Stack

MOST_BYTES = 8 * 10**9
AIR = -900  # Hounsfield units. No MR or PET image goes so low

logging.getLogger("nibabel.global").setLevel(logging.ERROR)  # it remarks on each header that it mends


class Nifti(Stack):
    takes_window = True

    def __init__(self, data: bytes) -> None:
        self.stream: Any = gzip.GzipFile(fileobj=io.BytesIO(data)) if data.startswith(GZIP) else io.BytesIO(data)
        kind: Any = nibabel.Nifti2Image if b"n+2" in self.stream.read(8) else nibabel.Nifti1Image
        self.stream.seek(0)
        self.volume = kind.from_stream(self.stream)
        shape = (*self.volume.shape, 1, 1)[:3]
        self.length = self.volume.dataobj.offset + math.prod(self.volume.shape) * self.volume.get_data_dtype().itemsize
        if self.length > MOST_BYTES:
            raise PictureError(f"it unpacks to more than the limit of {MOST_BYTES // 10**9} GB. Save a part of it")
        # For each stored axis: the patient's axis (0 right, 1 anterior, 2 superior), and whether it runs that way.
        self.orientation = nibabel.io_orientation(self.volume.affine)
        header = self.volume.header
        if np.isnan(self.orientation).any() or not (header["qform_code"] or header["sform_code"]):
            raise PictureError(
                "its header does not say which side is left. Save it with its affine, or convert it again"
            )
        # A file of one sagittal or coronal slice has no axial picture.
        self.across = shape.index(1) if 1 in shape else int(np.argmax(self.orientation[:, 0]))
        self.frames = shape[self.across]
        check_size(*(length for axis, length in enumerate(shape) if axis != self.across))
        self._slices: dict[int, Array] = {}

    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        values = self._values(frame)
        if window and values.ndim == 2:
            return Image.fromarray(to_bytes(windowed(values, window)))
        return from_array(values if values.ndim == 3 else values.astype(np.float64))

    def acquisition(self, frame: int) -> Acquisition:
        values = self._values(frame)
        own = ct_range(values)
        is_ct = own.centre - own.width / 2 <= AIR
        return Acquisition(
            "NIfTI", values.shape[1], values.shape[0], "CT" if is_ct else "", ct_window=own if is_ct else None
        )

    def _values(self, frame: int) -> Array:
        """One slice of the first time point. The rest is unpacked only to prove that the file is whole."""
        if frame not in self._slices:
            stored = frame if self.orientation[self.across, 1] > 0 else self.frames - 1 - frame
            where: list[slice | int] = [slice(None)] * 3 + [0] * 4
            where[self.across] = slice(stored, stored + 1)
            part = np.asarray(self.volume.dataobj[tuple(where[: len(self.volume.shape)])])
            if self.stream.seek(0, io.SEEK_END) < self.length:
                raise EOFError("its voxels end early")
            turned = nibabel.apply_orientation(part.reshape((*part.shape, 1, 1)[:3]), self.orientation)
            # The patient's right is on the left, and the front or the head is at the top.
            values = turned.squeeze(int(self.orientation[self.across, 0]))[::-1, ::-1].T
            self._slices[frame] = structured_to_unstructured(values) if values.dtype.names else values
        return self._slices[frame]
