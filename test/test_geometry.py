import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box, InputError
from tracker_ros.geometry import parse_box, target_box

IMAGE = Box(0, 0, 640, 480)
places, sides = st.floats(-1000, 1000), st.floats(0.5, 1000)
boxes = st.builds(Box, places, places, sides, sides)


@given(boxes, boxes)
def test_overlap_is_a_symmetric_share(a, b):
    assert 0 <= a.overlap(b) <= 1 + 1e-9
    assert a.overlap(b) == pytest.approx(b.overlap(a))
    assert a.overlap(a) == pytest.approx(1)


def test_overlap_of_half_shifted_squares_is_a_third():
    assert Box(0, 0, 2, 2).overlap(Box(1, 0, 2, 2)) == pytest.approx(1 / 3)


@given(boxes, boxes)
def test_crop_coordinates_round_trip(box, window):
    assert box.to_crop(window, 192).from_crop(window, 192) == pytest.approx(box, abs=1e-6)


@given(boxes)
def test_any_box_fits_its_window_at_a_fixed_size(box):
    inside = box.to_crop(box.window(4), 192)
    assert inside.size == pytest.approx(48)
    assert inside.centre == pytest.approx((96, 96))
    assert max(inside.w, inside.h) <= 96.001


@given(boxes)
def test_corners_bound_their_box(box):
    assert Box.bounding(box.corners()) == pytest.approx(box, abs=1e-9)


def test_a_target_partly_outside_is_clipped():
    assert target_box((-10, 470, 40, 40), IMAGE) == (0, 470, 30, 10)


@pytest.mark.parametrize("text", ["1,2,3,4", "[1, 2, 3.0, 4]", "1 2\t3;4", "(1,2,3,4)\n"])
def test_boxes_are_read_as_people_type_them(text):
    assert parse_box(text) == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((1, 2, 0, 4), "no area"),
        ((1, 2, -3, -4), "no area"),
        ((math.nan, 2, 30, 40), "finite"),
        ((1, 2, math.inf, 40), "finite"),
        ((700, 2, 30, 40), "outside the 640x480"),
        ((1, 2, 1, 100), "too small"),
        ((1, 2, 3), "four numbers"),
        ("1234", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(values, cause):
    with pytest.raises(InputError, match=cause):
        target_box(values, IMAGE)
