"""The control law against a base that answers late, with the clock in hand."""

import math
from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import InputError
from tracker_ros.node.follow_settings import PARAMETERS
from tracker_ros.steering.control import Command, Controller
from tracker_ros.steering.filters import PositionFilter
from tracker_ros.steering.freshness import Freshness

STEP, SECOND = 1 / 30, 10**9
DEFAULTS = {name: spec.default for name, spec in PARAMETERS.items()}


def follow(walk, is_relative, delay, lag):
    """The range and speed at each step behind a walker who starts 1.5 m ahead."""
    controller, kalman = Controller(DEFAULTS | {"distance": 1.5}), PositionFilter()
    robot = speed = 0.0
    walker, random = 1.5, np.random.default_rng(0)
    seen, log = deque([(robot, walker)] * delay), []
    for step, pace in enumerate(walk):
        now = step * STEP
        seen.append((robot, walker + random.normal(0, 0.01)))
        camera, target = (np.array([0, 0, z]) for z in seen.popleft())
        origin = camera * is_relative
        motion = kalman.update(now, target - origin, camera - origin)
        controller.see_bearing((0, 0, 1), now + 0.3)
        controller.see_point(target - camera, now + 0.3)
        controller.see_speed(motion.velocity[2], is_relative, now + 0.3)
        speed += (controller.command(now, now).speed - speed) * STEP / lag
        robot, walker = robot + speed * STEP, walker + pace * STEP
        log.append((walker - robot, speed))
    return np.array(log).T


@pytest.mark.parametrize("is_relative", [False, True])
@pytest.mark.parametrize(("delay", "lag"), [(2, 0.1), (5, 0.3)])
def test_it_keeps_its_distance_and_stops_short_of_a_walker_who_halts(is_relative, delay, lag):
    ranges, speeds = follow([0] * 30 + [1] * 450 + [0] * 150, is_relative, delay, lag)
    assert abs(ranges[240:480] - 1.5).max() < 0.2
    # At 1 m/s, this much is covered even if it brakes as hard as it may on the first image.
    unavoidable = delay * STEP + lag + 0.5 / DEFAULTS["max_acceleration"]
    assert ranges.min() > 1.5 - unavoidable - 0.1
    assert speeds[-1] < 0.01


@pytest.mark.parametrize(("feed_forward", "degrees"), [(0, 17), (1, 0)])
def test_feed_forward_takes_away_a_gimbals_lag(feed_forward, degrees):
    controller = Controller(DEFAULTS | {"feed_forward": feed_forward, "tilt": True})
    right = down = 0.0
    for now in np.arange(120) * STEP:
        controller.see_bearing((math.tan(right), math.tan(down) / math.cos(right), 1), now)
        controller.see_rate((-0.3, 0.6, 0), now)
        _, turn, tilt = controller.command(now, now)
        right, down = right + (0.6 + turn) * STEP, down + (0.3 - tilt) * STEP
    assert np.degrees([right, down]) == pytest.approx([degrees, degrees / 2], abs=0.5)


@given(st.lists(st.tuples(*[st.floats(-20, 20)] * 4), max_size=30), st.sampled_from([0, 1.5]))
def test_no_input_takes_it_past_its_limits(readings, distance):
    controller, last = Controller(DEFAULTS | {"distance": distance}), 0.0
    for step, (x, z, rate, receding) in enumerate(readings):
        now = step * STEP
        controller.see_bearing((x, 0, z), now)
        controller.see_point((x, 0, z), now)
        controller.see_rate((rate, rate, 0), now)
        controller.see_speed(receding, step % 2, now)
        speed, turn, tilt = controller.command(now, now)
        assert 0 <= speed <= (DEFAULTS["max_speed"] if distance else 0)
        assert abs(speed - last) <= DEFAULTS["max_acceleration"] * STEP + 1e-9
        assert (abs(turn) <= DEFAULTS["max_rate"], tilt) == (True, 0)
        last = speed


def test_without_a_range_it_only_turns_and_without_a_bearing_it_stops():
    controller = Controller(DEFAULTS | {"distance": 1.5})
    controller.see_bearing((-0.1, 0, 1), until=2)
    controller.see_point((-0.5, 0, 5), until=1)
    assert controller.command(0.9, 0.9).speed > 0
    assert (controller.is_outdated(0.95), controller.is_outdated(1.05)) == (False, True)
    assert controller.command(1.05, 1.05) == Command(0, pytest.approx(0.2, abs=0.01), 0)
    assert (controller.is_outdated(1.9), controller.is_outdated(2.1)) == (False, True)
    assert controller.command(2.1, 2.1) is None


@pytest.mark.parametrize("now", [50 * SECOND, 1_800_000_000 * SECOND])
def test_a_message_holds_for_less_the_older_it_is(now):
    def left(age):
        return Freshness().seconds_left(now - round(age * SECOND), now, 0.3)

    assert [left(age) for age in (-0.1, 0.1, 0.5)] == pytest.approx([0.3, 0.3, 0.1])
    assert Freshness().seconds_left(0, now, 0.3) == 0.3
    for age, text in ((10, "10 s ago"), (-3600, "3600 s ahead")):
        with pytest.raises(InputError, match=text):
            left(age)


def test_a_cameras_own_clock_may_drift_and_restart_but_not_fall_behind():
    freshness, start = Freshness(), 1_800_000_000

    def left(stamp, now):
        return freshness.seconds_left(round(stamp * SECOND), round((start + now) * SECOND), 0.3)

    with pytest.raises(InputError, match="the first"):
        left(100, 0)
    assert {left(100 + 0.9999 * now, now) for now in range(1, 20_001, 100)} == {0.3}
    with pytest.raises(InputError, match="10 s ago"):
        left(100 + 0.9999 * 19_902, 19_912)
    with pytest.raises(InputError, match="the first"):
        left(5, 20_000)
    assert left(6, 20_001) == 0.3
