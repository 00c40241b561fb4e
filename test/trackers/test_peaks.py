import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros.trackers.peaks import find_peaks, value_at

CENTRES = np.arange(24, dtype=np.float32) + 0.5
places = st.floats(2, 10)


def bump(x, y):
    return np.exp(-np.add.outer((CENTRES - y) ** 2, (CENTRES - x) ** 2) / 4)


@given(places, places)
def test_peaks_are_found_in_order_to_a_fraction_of_a_cell(x, y):
    first, second = find_peaks(bump(x, y) + 0.6 * bump(19.2, 18.7), count=2, radius=3)
    assert first[:2] == pytest.approx((x, y), abs=0.06)
    assert second[:2] == pytest.approx((19.2, 18.7), abs=0.06)


@given(places, places)
def test_interpolation_uses_the_same_coordinates(x, y):
    assert value_at(np.dstack(np.meshgrid(CENTRES, CENTRES)), x, y) == pytest.approx((x, y))
