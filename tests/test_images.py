import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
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


@given(st.integers(1, 8), st.booleans(), st.text())
def test_a_view_keeps_most_of_the_picture_and_is_mirrored_only_on_request(number, retakes, digest):
    crop = np.asarray(View(number, retakes=retakes).of(Image.fromarray(GREY), digest))
    assert 0.54 <= crop.size / GREY.size <= (1.25 if retakes and number in (1, 4, 7) else 1)
    height, width = crop.shape
    assert crop[height // 2, width // 3] < crop[height // 2, 2 * width // 3]
    flipped = np.asarray(View(number, flips=True, retakes=retakes).of(Image.fromarray(GREY), digest))
    assert np.array_equal(flipped, crop[:, ::-1] if number % 2 else crop)


@given(st.integers(1, 1000), st.integers(1, 40), st.sampled_from(["L", "RGB"]), st.text())
def test_a_picture_of_any_size_can_be_retaken(width, height, mode, digest):
    view = View(1, retakes=True).of(Image.new(mode, (width, height), "white"), digest)
    assert view.mode == mode
    assert min(view.size) >= 1


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


@given(
    st.sampled_from(["i1", "<i2", ">i2", ">u2", "u4", "i4", "f2", "f4", "f8"]), st.sampled_from([None, "zlib", "lzw"])
)
def test_a_tiff_of_any_number_type_is_scaled_from_the_range_in_use(dtype, compression):
    values = GREY.astype(int) * (16_000_000 if dtype == "u4" else 1) - 128 * ("u" not in dtype)
    assert np.array_equal(grey(tiff(values.astype(dtype), compression=compression)), GREY)


def test_a_deep_tiff_keeps_its_polarity_and_its_orientation():
    deep = GREY.astype(np.uint16) * 16
    assert np.array_equal(grey(tiff(4080 - deep, photometric="miniswhite")), GREY)
    assert np.array_equal(grey(tiff(np.rot90(deep), extratags=[(274, "H", 1, 6)])), GREY)


def test_twelve_bit_colour_keeps_all_its_levels():
    colour = np.dstack([GREY, 255 - GREY, GREY // 2])
    deep = colour.astype(np.uint16) * 16
    extra = tiff(np.dstack([deep, deep[..., 0]]), photometric="rgb", extrasamples=["unspecified"])
    planes = tiff(deep.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    for data in (imagecodecs.png_encode(deep), tiff(deep), planes, imagecodecs.jpeg2k_encode(deep), extra):
        assert np.array_equal(read_image(bytes(data)), colour)
    with_alpha = imagecodecs.png_encode(np.dstack([deep[..., 0], np.full(GREY.shape, 65535, np.uint16)]))
    assert np.array_equal(grey(bytes(with_alpha)), GREY)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG"])
def test_a_stack_gives_its_middle_page_and_says_so(kind):
    pages = [Image.fromarray(values) for values in (255 - GREY, GREY, GREY // 2)]
    data = saved(pages[0], kind, save_all=True, append_images=pages[1:])
    assert np.array_equal(grey(data), GREY)
    assert read_image(data).info["slice"] == (2, 3)


STACK = np.stack([GREY.astype(np.uint16)] * 6)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tiff(STACK, imagej=True, metadata={"axes": "CYX"}), "Save one channel"),
        (tiff(STACK.reshape(3, 2, *GREY.shape), imagej=True, metadata={"axes": "ZCYX"}), "Save one channel"),
        (tiff(STACK, imagej=True, metadata={"axes": "ZYX"}, truncate=True), "a page for each slice"),
        (tiff(np.dstack(STACK[:2]), photometric="minisblack", extrasamples=["unspecified"]), "2 channels"),
        (tiff(STACK)[: STACK.nbytes // 2], "cut short"),
        (b"P6 2 2 65535\n" + bytes(24), "16-bit colour"),
    ],
    ids=range(6),
)
def test_what_would_be_shown_in_part_is_refused(data, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        read_image(data)


def test_of_a_jpeg_with_several_pictures_the_primary_one_is_read():
    data = saved(Image.fromarray(GREY), "MPO", save_all=True, append_images=[Image.fromarray(255 - GREY)] * 2)
    assert np.corrcoef(grey(data).ravel(), GREY.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(("mode", "kind"), [("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LA", "PNG")])
def test_other_colour_models_are_converted(mode, kind):
    assert np.abs(grey(saved(Image.fromarray(GREY).convert(mode), kind)) - GREY).mean() < 2


def test_heic_is_refused_with_the_way_out():
    with pytest.raises(UnreadableImageError, match=r"HEIC photo.*Export it as JPEG"):
        read_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
