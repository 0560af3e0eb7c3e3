"""What a DICOM file's header says about where it belongs."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.fence import inside
from whyscan.images.signatures import HEAD, format_of

IDENTIFIERS = ("PatientID", "AccessionNumber", "StudyInstanceUID", "SeriesInstanceUID")
_OTHER_TAGS = (
    *("SOPClassUID", "Modality", "ImageType", "SeriesDescription", "NumberOfFrames", "Rows", "Columns"),
    *("InstanceNumber", "ImagePositionPatient", "ImageOrientationPatient", "SliceLocation", "ConversionType"),
)
_NO_IMAGE_CLASS = re.compile(
    r"\bSR\b|Presentation State|Key Object|Waveform|Encapsulated|^RT (?!Image)|Segmentation|Raw Data|Registration|"
    r"Spectroscopy|Directory"
)
_NO_IMAGE_MODALITIES = {"SR", "PR", "KO", "ECG", "REG", "RTSTRUCT", "RTPLAN", "RTRECORD"}
_LOCALIZER = re.compile(r"(?<![a-z])(locali[sz]er|(aa\w*)?scout|topogram|surview|scanogram|3.?pl\w*.loc)|^survey", re.I)
_DOSE_SCREEN = re.compile(r"dose.?(report|info|record|summary|screen|sheet)|patient protocol|SOM5 PROT", re.I)


@dataclass(frozen=True)
class Header:
    identifiers: dict[str, str]
    description: str
    is_slice: bool
    """Whether it is one slice of a CT, MR or PET volume."""
    not_a_scan: str | None
    """What it is, if it is no picture of the patient to train on."""
    plane: tuple[float, ...]
    """Its size and direction, which the slices of one volume share."""
    position: float | None
    """Across the slices, in millimetres, growing towards the head, the front or the patient's right."""
    instance: float


def read_header(source: Path | bytes) -> Header | None:
    """None if it is no DICOM file, or too damaged to tell: reading its picture then gives the cause."""
    with suppress(Exception), io.BytesIO(source) if isinstance(source, bytes) else inside(source).open("rb") as file:
        if format_of(file.read(HEAD)) == "DICOM":
            from whyscan.images.dicom_tags import read_dicom  # a folder of photographs needs no pydicom

            file.seek(0)
            return _header(read_dicom(file, stop_before_pixels=True, specific_tags=[*IDENTIFIERS, *_OTHER_TAGS]))
    return None


def _header(tags: Any) -> Header:
    from whyscan.images.dicom_tags import number, numbers, text

    modality, direction = text(tags, "Modality"), np.array(numbers(tags, "ImageOrientationPatient"))
    place = numbers(tags, "ImagePositionPatient")
    normal = np.cross(direction[:3], direction[3:]) if len(direction) == 6 else np.array([0, 0, 1.0])
    normal = normal * np.sign(normal * [-1, -1, 1])[np.abs(normal).argmax()]  # DICOM's axes run left, back and up
    return Header(
        identifiers={keyword: text(tags, keyword) for keyword in IDENTIFIERS},
        description=text(tags, "SeriesDescription"),
        is_slice=modality in ("CT", "MR", "PT") and number(tags, "NumberOfFrames", 1) <= 1,
        not_a_scan=_not_a_scan(tags, modality, text(tags, "ImageType"), text(tags, "SeriesDescription")),
        plane=(number(tags, "Rows", 0), number(tags, "Columns", 0), *normal.round(1)),
        position=float(normal @ place) if len(place) == 3 else next(iter(numbers(tags, "SliceLocation")), None),
        instance=number(tags, "InstanceNumber", 0),
    )


def _not_a_scan(tags: Any, modality: str, image_type: str, description: str) -> str | None:
    kind = getattr(tags.get("SOPClassUID") or tags.file_meta.get("MediaStorageSOPClassUID"), "name", "")
    # A file of an image class that lacks its size is a damaged image, and is reported as one.
    sizeless = "Rows" not in tags and (modality in _NO_IMAGE_MODALITIES or (kind and "Image Storage" not in kind))
    if sizeless or modality == "DOC" or tags.get("ConversionType") == "SD" or _NO_IMAGE_CLASS.search(kind):
        return "a DICOM object that is no scan, such as a report"
    captured = "Secondary Capture" in kind and "ImagePositionPatient" not in tags
    if _DOSE_SCREEN.search(f"{description} {image_type}") or (
        modality == "CT" and ("SCREEN SAVE" in image_type or (captured and "dose" in description.lower()))
    ):
        return "a dose screen"
    if modality in ("CT", "MR") and _LOCALIZER.search(f"{description} {image_type}"):
        return "a localizer"
    return None
