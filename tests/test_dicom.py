from functools import partial

import imagecodecs
import numpy as np
import pytest
from dicoms import dicom, item, put, write_series
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from tiny import picture, scan

from whyscan import UnreadableImageError, WhyscanError, read_image
from whyscan.images.read import fetch

GREY = scan(0, (40, 30))
DEEP = GREY.astype(np.uint16) * 16
COLOUR = np.asarray(picture("red", 0))
SYNTAXES = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
SYNTAXES += [uid.DeflatedExplicitVRLittleEndian]


def gap(source, expected, **options):
    ours = np.asarray(read_image(source, **options)).astype(int)
    return np.abs((ours[..., 0] if expected.ndim == 2 else ours) - expected).max()


@given(
    bits=st.integers(8, 16),
    signed=st.booleans(),
    slope=st.sampled_from([1, 2.5, 0.001, -1, -0.37]),
    intercept=st.integers(-3000, 3000),
    inverted=st.booleans(),
    window=st.sampled_from([None, "top", "shared", "frame"]),
    syntax=st.sampled_from(SYNTAXES),
)
def test_any_depth_slope_window_and_polarity_gives_the_same_picture(
    bits, signed, slope, intercept, inverted, window, syntax
):
    step, lowest = 2 ** (bits - 8), -(2 ** (bits - 1)) * signed
    rising = 255 - GREY if inverted != (slope < 0) else GREY
    stored = (rising.astype(int) * step + lowest).astype(f"{'i' if signed else 'u'}{1 if bits == 8 else 2}")
    tags = {"BitsStored": bits, "RescaleSlope": slope, "RescaleIntercept": intercept}
    tags |= {"PhotometricInterpretation": "MONOCHROME1"} if inverted else {}
    if window:
        stored[0, 0] = stored[0, 1]
        centre, width = (lowest + 127.5 * step) * slope + intercept, 255 * step * abs(slope)
        shown = {"WindowCenter": [f"{centre:.5f}", 0], "WindowWidth": [f"{width:.5f}", 9]}
        shown |= {"VOILUTFunction": "LINEAR_EXACT"}
        if window == "top":
            tags |= shown
        else:
            rescale = item(RescaleSlope=tags.pop("RescaleSlope"), RescaleIntercept=tags.pop("RescaleIntercept"))
            group = item(FrameVOILUTSequence=[item(**shown)], PixelValueTransformationSequence=[rescale])
            tags["SharedFunctionalGroupsSequence" if window == "shared" else "PerFrameFunctionalGroupsSequence"] = [
                group
            ]
    expected = GREY.copy()
    expected[0, 0] = expected[0, 1] if window else expected[0, 0]
    assert gap(dicom(stored, syntax=syntax, **tags), expected) <= 1


@given(st.integers(0, 4000), st.integers(100, 3000), st.sampled_from(["LINEAR", "SIGMOID"]))
def test_a_window_follows_the_standards_formula(centre, width, function):
    x = DEEP.astype(float)
    linear, sigmoid = (
        np.clip((x - (centre - 0.5)) / (width - 1) + 0.5, 0, 1),
        1 / (1 + np.exp(-4 * (x - centre) / width)),
    )
    data = dicom(DEEP, WindowCenter=centre, WindowWidth=width, VOILUTFunction=function)
    assert gap(data, 255 * (linear if function == "LINEAR" else sigmoid)) <= 0.51


def test_monochrome1_with_an_inverse_presentation_is_inverted_once():
    assert gap(dicom(255 - GREY, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="INVERSE"), GREY) == 0


def lut(values, first, bits):
    table = item()
    table.add_new("LUTDescriptor", "US", [len(values), first, bits])
    table.add_new("LUTData", "OW", np.asarray(values, "<u2").tobytes())
    return [table]


def test_lookup_tables_apply_and_the_voi_table_wins_over_the_window():
    modality, voi = lut(1000 + np.arange(256)[::-1], 0, 16), lut(np.arange(256)[::-1] * 16, 1000, 12)
    assert gap(dicom(GREY, ModalityLUTSequence=modality), 255 - GREY) == 0
    assert gap(dicom(GREY, ModalityLUTSequence=modality, VOILUTSequence=voi, WindowCenter=9, WindowWidth=9), GREY) <= 1


@pytest.mark.parametrize(("kind", "padding"), [("SS", -2000), ("US", 63536)])
def test_padding_is_left_out_of_the_range_in_use(kind, padding):
    stored = np.pad(GREY.astype(np.int16), 3, constant_values=-2000)
    data = dicom(stored).replace(
        b"\xe0\x7f\x10\x00",
        b"\x28\x00\x20\x01" + kind.encode() + b"\2\0" + (padding % 65536).to_bytes(2, "little") + b"\xe0\x7f\x10\x00",
        1,
    )
    assert gap(data, np.pad(GREY, 3)) == 0


@pytest.mark.parametrize("window", [(30000, 100), (100, 0), (None, None)])
def test_a_window_that_shows_nothing_gives_way_to_the_range_in_use(window):
    assert gap(dicom(DEEP, WindowCenter=window[0], WindowWidth=window[1]), GREY) == 0


@pytest.mark.parametrize(
    ("syntax", "compress", "tolerance"),
    [
        (uid.JPEGLosslessSV1, partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12), 0),
        (uid.JPEGExtended12Bit, partial(imagecodecs.jpeg8_encode, level=99, bitspersample=12), 2),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode, 0),
        (uid.JPEG2000Lossless, partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=12), 0),
    ],
)
def test_compressed_files_are_read_and_refused_if_their_pixels_end_early(syntax, compress, tolerance):
    assert gap(dicom(DEEP, syntax=syntax, compress=compress, BitsStored=12), GREY) <= tolerance
    with pytest.raises(UnreadableImageError, match="end early"):
        read_image(dicom(DEEP, syntax=syntax, compress=lambda pixels: compress(pixels)[:400], BitsStored=12))


def test_colour_in_each_of_its_forms():
    assert gap(dicom(COLOUR), COLOUR) == 0
    assert gap(dicom(COLOUR.astype(np.uint16) * 257), COLOUR) == 0
    assert gap(dicom(COLOUR.transpose(2, 0, 1).reshape(COLOUR.shape), PlanarConfiguration=1), COLOUR) == 0
    assert gap(dicom(np.asarray(picture("red", 0).convert("YCbCr")), PhotometricInterpretation="YBR_FULL"), COLOUR) <= 3
    jpeg = {"syntax": uid.JPEGBaseline8Bit, "compress": partial(imagecodecs.jpeg8_encode, level=98)}
    assert gap(dicom(COLOUR, PhotometricInterpretation="YBR_FULL_422", **jpeg), COLOUR) <= 8
    palette, tags = np.random.default_rng(0).integers(0, 256, (256, 3)), {}
    for name, entries in zip(("Red", "Green", "Blue"), palette.T, strict=True):
        tags[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{name}PaletteColorLookupTableData"] = (entries * 257).astype("<u2").tobytes()
    assert gap(dicom(GREY, PhotometricInterpretation="PALETTE COLOR", **tags), palette[GREY]) == 0


def test_a_file_without_its_preamble_is_read():
    data = dicom(GREY, syntax=uid.ImplicitVRLittleEndian)
    assert gap(data[144 + int.from_bytes(data[140:144], "little") :], GREY) == 0


@given(st.floats(0, 0.999))
def test_a_file_that_is_cut_short_is_refused(part):
    data = dicom(np.stack([DEEP] * 3))
    with pytest.raises(UnreadableImageError):
        read_image(data[: int(part * len(data))])


def test_a_report_and_a_huge_picture_are_refused_with_the_cause():
    with pytest.raises(UnreadableImageError, match="without pixels"):
        read_image(dicom(Modality="SR"))
    with pytest.raises(UnreadableImageError, match="150 megapixels"):
        read_image(dicom(GREY, Rows=60000, Columns=60000))


def test_of_several_frames_the_middle_one_is_read_unless_another_is_asked_for():
    data = dicom(np.stack([scan(n) for n in range(5)]))
    assert (gap(data, scan(2)), gap(data, scan(0), slice=1)) == (0, 0)
    assert str(read_image(data).info["slice"]) == "slice 3 of 5"
    with pytest.raises(UnreadableImageError, match="has 5 slices"):
        read_image(data, slice=6)
    with pytest.raises(WhyscanError, match="counted from 1"):
        read_image(data, slice=0)


def test_a_chosen_window_applies_to_ct_alone():
    units = GREY.astype(np.int16) * 8 - 1000
    lung = np.clip((units + 600.5) / 1499 + 0.5, 0, 1) * 255
    assert gap(dicom(units, Modality="CT", WindowCenter=40, WindowWidth=400), lung, window="lung") <= 0.51
    assert gap(dicom(units, Modality="CT"), lung, window="-600,1500") <= 0.51
    assert gap(dicom(units, Modality="MR"), GREY, window="lung") == 0
    assert gap(dicom(GREY, Modality="CT"), GREY, window="lung") == 0  # a screen capture


@pytest.mark.parametrize("window", ["liver", "40", "40,0", "nan,5", (1, 2, 3)])
def test_a_window_that_is_none_is_refused(window):
    with pytest.raises(WhyscanError, match="lung, soft, brain, bone"):
        read_image(GREY, window=window)


def test_a_series_is_ordered_by_position_without_what_is_no_slice_of_it(tmp_path):
    slices, same = np.stack([scan(n).astype(int) for n in range(7)]), {"SeriesInstanceUID": uid.generate_uid()}
    write_series(tmp_path, slices, **same)
    write_series(tmp_path, 255 - slices[:3], prefix="echo", InstanceNumber=99, **same)
    write_series(tmp_path, slices[:1], prefix="ref", ImageOrientationPatient=[0, 1, 0, 0, 0, -1], **same)
    assert str(read_image(tmp_path).info["slice"]) == "slice 4 of 7"
    assert [gap(tmp_path, scan(n), slice=n + 1) for n in range(7)] == [0] * 7


def test_a_folder_of_two_series_needs_a_choice(tmp_path):
    for number, name in enumerate(["Ax T1", "Ax FLAIR"]):
        write_series(tmp_path, np.stack([scan(number).astype(int)] * 3), prefix=name, SeriesDescription=name)
    put(tmp_path / "notes.txt", b"hello")
    with pytest.raises(UnreadableImageError, match="'Ax FLAIR', 'Ax T1'"):
        read_image(tmp_path)
    assert gap(tmp_path, scan(1), series="flair") == 0


@settings(max_examples=12)
@given(st.integers(8, 16), st.integers(600, 670), st.integers(600, 670), st.booleans())
def test_a_large_jpeg_2000_is_decoded_smaller_and_looks_the_same(bits, width, height, inverted):
    values = (scan(0, (width, height)).astype(np.uint16) << (bits - 8)).astype("u1" if bits == 8 else "u2")
    tags = {"BitsStored": bits, "WindowCenter": 2 ** (bits - 1), "WindowWidth": 0.8 * 2**bits}
    tags["PhotometricInterpretation"] = "MONOCHROME1" if inverted else "MONOCHROME2"
    encode = partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=bits, resolutions=4)
    data = dicom(values, syntax=uid.JPEG2000Lossless, compress=encode, **tags)
    small, whole = (content := fetch(data)).picture(at_least=150), read_image(dicom(values, **tags)).convert("L")
    assert content.stack.full_size(small) == whole.size
    assert max(small.size) <= 335
    ours, theirs = (np.asarray(one.resize((16, 16), Image.Resampling.BICUBIC), float) for one in (small, whole))
    assert np.abs(ours - theirs).mean() < 2
    with pytest.raises(UnreadableImageError):
        fetch(dicom(values, syntax=uid.JPEG2000Lossless, compress=lambda x: encode(x)[:900], **tags)).picture(150)
