import gzip

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import scan

from whyscan import UnreadableImageError, read_image

SHOWN = [scan(z, (20, 14)) for z in range(6)]
# In the radiological view, columns run to the patient's left and rows to the back.
LPS, AFFINE = np.stack([shown.T for shown in SHOWN], axis=2), np.diag([-1.0, -1, 3, 1])


def grey(data, **options):
    return np.asarray(read_image(data, **options))[..., 0]


@given(
    order=st.permutations([0, 1, 2]),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    kind=st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]),
    dtype=st.sampled_from(["u1", "<i2", ">i2", "f4", "f8"]),
    zipped=st.booleans(),
    tilt=st.floats(-0.3, 0.3),
)
def test_any_axis_order_gives_the_same_axial_slices(order, flips, kind, dtype, zipped, tilt):
    affine = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(x=tilt)) @ AFFINE
    header = kind.header_class(endianness=">" if ">" in dtype else "<")
    header.set_data_dtype(dtype)
    data = kind(LPS.astype(dtype), affine, header).as_reoriented(np.transpose([order, flips])).to_bytes()
    data = gzip.compress(data) if zipped else data
    assert np.array_equal(grey(data), SHOWN[3])
    assert np.array_equal(grey(data, slice=1), SHOWN[0])


def test_a_time_series_a_single_slice_and_a_negative_slope():
    assert np.array_equal(grey(nibabel.Nifti1Image(np.stack([LPS, 255 - LPS], 3), AFFINE).to_bytes()), SHOWN[3])
    assert np.array_equal(grey(nibabel.Nifti1Image(LPS[..., 0], AFFINE).to_bytes()), SHOWN[0])
    scaled = nibabel.Nifti1Image(255 - LPS, AFFINE)
    scaled.header.set_slope_inter(-2, 100)
    assert np.array_equal(grey(scaled.to_bytes()), SHOWN[3])


def test_a_file_of_one_coronal_slice_is_shown_head_up():
    coronal = SHOWN[0][::-1].T[:, None, :]
    assert np.array_equal(grey(nibabel.Nifti1Image(coronal, AFFINE).to_bytes()), SHOWN[0])


def test_a_window_applies():
    data = nibabel.Nifti1Image(LPS.astype(np.int16) * 8 - 1000, AFFINE).to_bytes()
    expected = np.clip((SHOWN[3] * 8.0 - 1000 - 39.5) / 399 + 0.5, 0, 1) * 255
    assert np.abs(grey(data, window="soft") - expected).max() <= 0.51


@given(st.floats(0, 0.99), st.booleans())
def test_a_file_that_is_cut_short_is_refused_even_past_the_middle_slice(part, zipped):
    data = nibabel.Nifti1Image(LPS, AFFINE).to_bytes()
    data = gzip.compress(data) if zipped else data
    with pytest.raises(UnreadableImageError):
        read_image(data[: int(part * len(data))])


def test_a_volume_that_does_not_say_which_side_is_left_is_refused():
    with pytest.raises(UnreadableImageError, match="which side is left"):
        read_image(nibabel.Nifti1Image(LPS, None).to_bytes())


def test_a_huge_volume_is_refused_from_its_header():
    data = bytearray(nibabel.Nifti1Image(LPS, AFFINE).to_bytes())
    data[42:48] = np.array([4000] * 3, "<i2").tobytes()
    with pytest.raises(UnreadableImageError, match="limit of 8 GB"):
        read_image(bytes(data))
