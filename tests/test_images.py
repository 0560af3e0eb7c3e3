import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny import picture

from whyscan import UnreadableImageError, read_image
from whyscan.images.views import View

GREY = np.add.outer(np.arange(0, 120, 4), np.arange(0, 140)).astype(np.uint8)  # uses all of 0 to 255


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def grey(source):
    return np.asarray(read_image(source))[..., 0].astype(int)


def test_a_path_bytes_a_picture_and_an_array_read_the_same(tmp_path):
    (path := tmp_path / "named-wrongly.JPG").write_bytes(data := saved(Image.fromarray(GREY), "PNG"))
    for source in (path, str(path), data, Image.fromarray(GREY), GREY, GREY / 255, GREY[..., None]):
        assert np.array_equal(grey(source), GREY)


@given(st.integers(1, 200), st.integers(0, 10_000), st.sampled_from(["PNG", "TIFF"]))
def test_16_bit_pictures_are_scaled_from_the_range_in_use(step, offset, kind):
    assert np.array_equal(grey(saved(Image.fromarray(GREY.astype(np.uint16) * step + offset), kind)), GREY)


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(grey(saved(Image.fromarray(np.rot90(GREY)), "PNG", exif=exif)), GREY)


def test_alpha_is_laid_over_black():
    white = np.dstack([np.full((*GREY.shape, 3), 255, np.uint8), GREY])
    assert np.array_equal(grey(saved(Image.fromarray(white), "PNG")), GREY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<!DOCTYPE html><html>", "web page"), (b"plain words", "not in an image format")],
)
def test_what_is_no_image_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "scan.png").write_bytes(content)
    with pytest.raises(UnreadableImageError, match=rf"scan\.png: .*{cause}"):
        read_image(tmp_path / "scan.png")


@given(st.floats(0, 0.9), st.sampled_from(["PNG", "JPEG", "TIFF", "BMP", "WEBP"]))
def test_a_file_that_is_cut_short_is_refused(part, kind):
    data = saved(picture("red", 0, (200, 200)), kind)
    with pytest.raises(UnreadableImageError):
        read_image(data[: int(part * len(data))])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    data = saved(Image.fromarray(GREY), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(UnreadableImageError, match="150 megapixels"):
        read_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@given(st.integers(1, 8), st.text())
def test_a_view_keeps_most_of_the_picture_and_is_mirrored_only_on_request(number, digest):
    crop = np.asarray(View(number).of(Image.fromarray(GREY), digest))
    assert 0.55 <= crop.size / GREY.size <= 1
    assert crop[0, 0] < crop[0, -1]
    flipped = np.asarray(View(number, flips=True).of(Image.fromarray(GREY), digest))
    assert np.array_equal(flipped, crop[:, ::-1] if number % 2 else crop)
