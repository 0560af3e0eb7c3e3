"""A pydicom decoding plugin on imagecodecs.

pydicom's own plugins cover lossless and 12-bit JPEG, which many archives use, only through a GPL library or one that
aborts the process on a damaged file.
"""

from typing import Any

from pydicom import uid
from pydicom.pixels import get_decoder

NAME = "whyscan"
SYNTAXES = [*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes]
SYNTAXES = [syntax for syntax in SYNTAXES if syntax not in (uid.JPEG2000MCLossless, uid.JPEG2000MC)]
END_OF_IMAGE = b"\xff\xd9"


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(data: bytes, runner: Any) -> bytes:
    import imagecodecs

    if END_OF_IMAGE not in data[-64:] and not data.rstrip(b"\0\xff").endswith(END_OF_IMAGE):
        raise ValueError("its compressed pixels end early")  # libjpeg would paint the rest grey
    if runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        values = imagecodecs.jpeg2k_decode(data)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(data)
    else:
        # With one colour space on both sides nothing is converted. The DICOM header says what the channels are.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace=space)
    if values.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("its compressed pixels do not have the size in its header")
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    return values.tobytes()


for _syntax in SYNTAXES:
    get_decoder(_syntax).add_plugin(NAME, (__name__, "decode_frame"))
