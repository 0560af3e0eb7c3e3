"""DICOM images, as a viewer shows them: modality LUT, then VOI LUT, then one inversion (PS3.4 N.2)."""

import io
from typing import Any

import numpy as np
from PIL import Image
from pydicom.pixels import apply_color_lut, pixel_array

from whyscan.arrays import Array
from whyscan.images import dicom_codecs
from whyscan.images.dicom_reduced import reduced
from whyscan.images.dicom_tags import for_frame, number, numbers, read_dicom, text
from whyscan.images.grey import ct_range, range_in_use, to_bytes, windowed
from whyscan.images.pixels import PictureError, check_size, finite_range
from whyscan.images.reading import Window
from whyscan.images.stack import Acquisition, Stack

PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


class Dicom(Stack):
    def __init__(self, data: bytes) -> None:
        self.tags = tags = read_dicom(io.BytesIO(data))
        if not any(keyword in tags and tags[keyword].value for keyword in PIXEL_TAGS):
            raise PictureError(
                "it is a DICOM file without pixels: a report or another such object, or an image that is cut short. "
                "Export the image itself"
            )
        check_size(tags.get("Columns") or 0, tags.get("Rows") or 0)
        self.frames = max(1, int(number(tags, "NumberOfFrames", 1)))
        self.colours = text(tags, "PhotometricInterpretation")
        self.is_grey = self.colours.startswith("MONOCHROME")
        # A screen capture from a CT scanner holds grey levels, not Hounsfield units.
        measured = number(tags, "BitsStored", 32) > 8 or number(tags, "RescaleIntercept", 0) < 0
        self.takes_window = self.is_grey and text(tags, "Modality") == "CT" and measured
        self._decoded: dict[int, Array] = {}

    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        small = reduced(self.tags, self.frames, frame, at_least) if at_least and self._can_shrink(frame) else None
        stored = self._stored(frame) if small is None else small
        if not self.is_grey:
            return Image.fromarray(self._colour(stored))
        if stored.dtype.kind == "f" or stored.itemsize > 2:
            return Image.fromarray(self._grey(stored, stored, frame, window))
        # Working out each level once, and not each of a radiograph's ten million pixels, is much faster.
        unsigned = np.dtype(f"u{stored.itemsize}")
        levels = np.arange(256**stored.itemsize).astype(unsigned).view(stored.dtype)
        return Image.fromarray(self._grey(levels, stored, frame, window)[stored.view(unsigned)])

    def full_size(self, picture: Image.Image) -> tuple[int, int]:
        return self.tags.Columns, self.tags.Rows

    def acquisition(self, frame: int) -> Acquisition:
        tags, stated = self.tags, self._own_window(frame)
        return Acquisition(
            "DICOM",
            tags.Columns,
            tags.Rows,
            modality=text(tags, "Modality"),
            view=text(tags, "ViewPosition"),
            maker=f"{text(tags, 'Manufacturer')} {text(tags, 'ManufacturerModelName')}".strip(),
            declares_text=text(tags, "BurnedInAnnotation") == "YES",
            ct_window=(stated or ct_range(self._in_use(self._stored(frame), frame))) if self.takes_window else None,
            states_window=stated is not None,
        )

    def _can_shrink(self, frame: int) -> bool:
        """Shrinking blurs padding into the picture, and narrows the range that stands in for a missing window."""
        stated = self._own_window(frame) or "VOILUTSequence" in self.tags
        return self.is_grey and bool(stated) and "PixelPaddingValue" not in self.tags

    def _stored(self, frame: int) -> Array:
        if frame not in self._decoded:
            syntax = self.tags.file_meta.TransferSyntaxUID
            plugin = dicom_codecs.NAME if dicom_codecs.is_available(syntax) else ""
            try:
                values = pixel_array(self.tags, index=frame, decoding_plugin=plugin)
            except NotImplementedError as error:
                raise PictureError(f"it is stored as {syntax.name}. Export it uncompressed") from error
            self._decoded[frame] = values.astype(values.dtype.newbyteorder("="), copy=False)
        return self._decoded[frame]

    def _grey(self, levels: Array, stored: Array, frame: int, window: Window | None) -> Array:
        """The shade of each of `levels`, in the picture `stored`."""
        values, in_use = self._measured(levels, frame), self._in_use(stored, frame)
        if window:
            shades = windowed(values, window)
        elif np.ptp(self._as_stated(in_use, frame)) > 1 / 255:
            shades = self._as_stated(values, frame)
        else:  # also where the file's window shows nothing, as after a tool changed the values and kept the tags
            shades = windowed(values, range_in_use(in_use), "LINEAR_EXACT")
        # MONOCHROME1 and INVERSE say the same thing. A file that has both is inverted once.
        inverted = self.colours == "MONOCHROME1" or text(self.tags, "PresentationLUTShape") == "INVERSE"
        return to_bytes(1 - shades if inverted else shades)

    def _measured(self, levels: Array, frame: int) -> Array:
        holder = for_frame(self.tags, frame, "PixelValueTransformationSequence")
        if holder.get("ModalityLUTSequence"):
            return self._looked_up(levels, holder.ModalityLUTSequence[0])[0]
        slope = number(holder, "RescaleSlope", 1) or 1
        return levels.astype(np.float64) * slope + number(holder, "RescaleIntercept", 0)

    def _in_use(self, stored: Array, frame: int) -> Array:
        """Measured values that span the picture's range, without the padding around a round field of view."""
        padding = numbers(self.tags, "PixelPaddingValue") + numbers(self.tags, "PixelPaddingRangeLimit")
        if padding:
            ends = np.array(padding).astype(np.int64).astype(stored.dtype)  # writers mix up signed and unsigned
            inside = stored[(stored < ends.min()) | (stored > ends.max())]
            stored = inside if inside.size else stored
        return self._measured(np.linspace(*finite_range(stored), 4096), frame)

    def _as_stated(self, values: Array, frame: int) -> Array:
        """By the file's VOI LUT or window. Without either, all is black."""
        holder = for_frame(self.tags, frame, "FrameVOILUTSequence")
        if holder.get("VOILUTSequence"):
            shades, white = self._looked_up(values, holder.VOILUTSequence[0])
            return shades / white
        window = self._own_window(frame)
        return windowed(values, window, text(holder, "VOILUTFunction")) if window else np.zeros(values.shape)

    def _own_window(self, frame: int) -> Window | None:
        holder = for_frame(self.tags, frame, "FrameVOILUTSequence")
        window = Window(number(holder, "WindowCenter", np.nan), number(holder, "WindowWidth", 0))
        return window if window.width > 0 and not np.isnan(window.centre) else None

    def _looked_up(self, values: Array, lut: Any) -> tuple[Array, int]:
        """The table's entry for each value, and the largest that an entry can be."""
        entries, first, bits = lut.LUTDescriptor
        table = lut.LUTData
        if isinstance(table, bytes):
            order = "<" if self.tags.file_meta.TransferSyntaxUID.is_little_endian else ">"
            table = np.frombuffer(table, "u1" if len(table) < 2 * (entries or 2**16) else f"{order}u2")
        table = np.asarray(table, np.float64)
        first -= 2**16 * (first >= 2**15 and first + len(table) > 2**16)  # a negative start, written unsigned
        places = np.nan_to_num(values.astype(np.float64) - first).round().clip(0, len(table) - 1)
        # Some writers state 16 bits for a table of 12, and some 8 for one of 16.
        used = max(8, int(table.max()).bit_length())
        return table[places.astype(np.intp)], 2 ** (bits if 0 <= bits - used < 4 else used) - 1

    def _colour(self, stored: Array) -> Array:
        bits = int(self.tags.BitsStored)
        if self.colours == "PALETTE COLOR":
            stored = apply_color_lut(stored, self.tags)[..., :3]
            if "RedPaletteColorLookupTableData" in self.tags and not self.tags.original_encoding[1]:
                stored = stored.byteswap()  # pydicom reads a big-endian file's palette as little-endian
            bits = 16 if stored.max() > 255 else 8
        elif self.colours not in ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT") or stored.ndim != 3:
            raise PictureError(f"its colours are stored as {self.colours or 'an unnamed kind'}. Export it as RGB")
        return stored.astype(np.uint8) if bits == 8 else to_bytes(stored / (2**bits - 1))
