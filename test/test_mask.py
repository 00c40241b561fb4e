import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box
from tracker_ros.frame import Frame
from tracker_ros.mask import Mask

IMAGE = Box(0, 0, 320, 240)
windows = st.builds(Box, *[st.floats(-400, 400)] * 2, *[st.floats(64, 600)] * 2)


@given(windows)
def test_a_mask_lands_where_its_window_says(window):
    along = 8 - abs(np.arange(64, dtype=np.float32) + 0.5 - 24)
    pixels = Mask(np.minimum(along, along[:, None]), window).render(IMAGE)
    expected = Box(16, 16, 16, 16).from_crop(window, 64).intersection(IMAGE)
    assert pixels.shape == (240, 320)
    assert pixels.sum() / 255 == pytest.approx(expected.area, abs=2 * (expected.w + expected.h) + 1)
    if min(expected[2:]) > 6:
        assert cv2.boundingRect(pixels) == pytest.approx(expected, abs=1.01)


@given(windows)
def test_a_crops_fill_covers_what_is_beyond_the_image(window):
    crop = Frame(np.full((240, 320, 3), 200, np.uint8), 0).crop(window, 100, fill=(1, 2, 3))
    assert {tuple(pixel) for pixel in crop.reshape(-1, 3)} <= {(1, 2, 3), (200, 200, 200)}
    inside = window.intersection(IMAGE).area / window.area
    assert (crop[..., 0] == 200).mean() == pytest.approx(inside, abs=0.021)
