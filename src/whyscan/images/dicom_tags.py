"""Reading DICOM attributes, which may be absent, empty, malformed, or inside an enhanced file's functional groups."""

import logging
import math
import warnings
from typing import Any, BinaryIO

import pydicom
from pydicom.multival import MultiValue
from pydicom.uid import ExplicitVRBigEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

# pydicom warns of each small breach of the standard, and quotes the value, which can be a name.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").propagate = False


def read_dicom(file: BinaryIO, **options: Any) -> Any:
    dataset = pydicom.dcmread(file, force=True, **options)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little = dataset.original_encoding
        explicit = ExplicitVRLittleEndian if little else ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else explicit
    return dataset


def text(dataset: Any, keyword: str) -> str:
    return "\\".join(str(value).strip() for value in _values(dataset, keyword))


def numbers(dataset: Any, keyword: str) -> list[float]:
    """Empty if the attribute is. One that is malformed raises a ValueError."""
    found = [float(value) for value in _values(dataset, keyword)]
    if not all(map(math.isfinite, found)):
        raise ValueError(f"{keyword} is not a number")
    return found


def number(dataset: Any, keyword: str, default: float) -> float:
    return next(iter(numbers(dataset, keyword)), default)


def for_frame(dataset: Any, frame: int, group: str) -> Any:
    """Where a frame's attributes of one functional group are: with the frame, shared, or at the top of the file."""
    for sequence, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        items = dataset.get(sequence) or []
        if index < len(items) and items[index].get(group):
            return items[index].get(group)[0]
    return dataset


def _values(dataset: Any, keyword: str) -> list[Any]:
    value = dataset.get(keyword)
    return [item for item in (value if isinstance(value, MultiValue | list) else [value]) if item not in (None, "")]
