"""Calm frames, which optical flow carries."""

import numpy as np
import pytest
from drawn import ROBOT, START, scene, walk
from hypothesis import given
from hypothesis import strategies as st
from stage import WALL, is_on, layered

import tracker_ros
from tracker_ros.frame import Frame
from tracker_ros.longterm.flow import Flow


def carried(image, seconds=0.03):
    return Flow(Frame(scene(START), 0.0), START).carried(Frame(image, seconds), START)


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_a_small_move_is_measured(dx, dy):
    moved = np.roll(scene(START), (dy, dx), (0, 1))
    assert carried(moved) == pytest.approx(START.shifted(dx, dy), abs=0.5)


def test_what_is_covered_gone_or_old_is_not_carried():
    assert carried(layered((ROBOT, START), (WALL, START))) is None
    assert carried(scene()) is None
    assert carried(0 * scene()) is None
    assert carried(scene(START), seconds=0.1) is None


@pytest.mark.parametrize(("rate", "least", "most"), [(30, 24, 36), (20, 60, 60), (10, 60, 60)])
def test_the_tracker_rests_only_at_a_high_rate(monkeypatch, rate, least, most):
    tracker, path, calls = tracker_ros.create("recrn", backend="cpu"), walk(61, dx=1), []
    locate = tracker.models.tracker.locate
    monkeypatch.setattr(tracker.models.tracker, "locate", lambda *a: calls.append(1) or locate(*a))
    tracker.init(scene(path[0]), path[0], 0.0)
    for index, box in enumerate(path[1:], 1):
        assert is_on(tracker.update(scene(box), index / rate), box, 0.8)
    assert least <= len(calls) <= most
