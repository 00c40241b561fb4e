import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box, InputError
from tracker_ros.frame import Frame


@given(st.floats(40, 80), st.floats(40, 80), st.floats(8, 160))
def test_crop_pixels_come_from_where_the_geometry_says(x, y, side):
    centres = np.arange(256, dtype=np.float32) + 0.5
    crop = Frame(np.dstack(np.meshgrid(centres, centres)), 0).crop(Box(x, y, side, side), 16)
    expected = Box(3.5, 9.5, 0, 0).from_crop(Box(x, y, side, side), 16)
    # From a sixfold reduction on, samples are whole pixels.
    assert crop[9, 3] == pytest.approx(expected[:2], abs=0.05 if side < 6 * 16 else 0.51)


def test_beyond_the_image_its_edge_repeats():
    image = np.zeros((10, 10), np.uint8)
    image[:, 0] = 200
    assert (Frame.from_array(image, 0).crop(Box(-50, 0, 10, 10), 8) == [200, 200, 200]).all()


@pytest.mark.parametrize(
    "image",
    [
        None,
        np.zeros((4, 4, 3)),
        np.zeros((4, 4, 2), "u1"),
        np.zeros((0, 4, 3), "u1"),
        np.zeros((1, 9000), "u1"),
        np.zeros((1, 1, 3), "u1"),
    ],
)
def test_unusable_arrays_are_refused(image):
    with pytest.raises(InputError, match="the image"):
        Frame.from_array(image, 0)
