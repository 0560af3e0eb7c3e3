"""Knowing a format by a file's first bytes. Names say nothing: a DICOM file is often called IM000001."""

import zlib
from typing import Literal

HEAD = 4096  # bytes that `format_of` needs
GZIP = b"\x1f\x8b"

Format = Literal["DICOM", "NIfTI", "TIFF", "HEIC"]


def format_of(head: bytes) -> Format | None:
    """None for all that is left to Pillow."""
    # Old archives hold DICOM without its preamble. It then starts with one of the first tags of group 2 or 8.
    bare = head[:2] in (b"\2\0", b"\x08\0") and head[2:3] <= b"\x20" and head[3:4] == b"\0"
    if head[128:132] == b"DICM" or (bare and b"1.2.840.10008" in head):
        return "DICOM"
    if head[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        return "TIFF"
    if head[4:8] == b"ftyp" and head[8:12] in (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"):
        return None if b"avif" in head[:64] else "HEIC"
    if head.startswith(GZIP):
        try:
            head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, HEAD)
        except zlib.error:
            return None
    return "NIfTI" if head[344:348] == b"n+1\0" or head[4:8] == b"n+2\0" else None
