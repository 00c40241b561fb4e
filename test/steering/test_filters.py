import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import InputError
from tracker_ros.steering.filters import PositionFilter, RangeGate, TurnRate


def passed(ranges, rate=30):
    """None is a frame with no measurement."""
    gate, answers = RangeGate(), []
    for step, metres in enumerate(ranges):
        try:
            if metres is not None:
                gate.check(step / rate, metres)
                answers.append(metres)
        except InputError:
            pass
    return answers


@pytest.mark.parametrize("other", [1.0, 1.5, 7.0])
@pytest.mark.parametrize("frames", [1, 10, 45])
def test_neither_an_occluder_nor_the_wall_passes_the_gate(other, frames):
    assert passed([2.0] * 60 + [other] * frames + [2.0] * 5) == [2.0] * 65


def test_a_wrong_first_range_soon_gives_way():
    assert passed([1.0] + [3.0] * 30).count(3.0) >= 20


def test_a_range_that_stays_is_believed_in_the_end():
    assert 25 <= passed([3.0] * 300 + [1.0] * 90).count(1.0) <= 30


def test_the_target_may_have_walked_on_while_it_was_hidden():
    assert passed([2.0] * 60 + [1.0] * 20 + [2.8])[-1] == 2.8
    assert passed([3.0] * 60 + [None] * 30 + [1.5])[-1] == 1.5


@given(st.floats(-2, 2), st.sampled_from([5, 15, 60]), st.integers(0, 99))
def test_a_walker_with_noisy_depth_always_passes(speed, rate, seed):
    times = np.arange(3 * rate) / rate
    ranges = 4 + speed * np.sin(times)
    ranges *= 1 + 0.015 * np.random.default_rng(seed).standard_normal(len(times))
    assert len(passed(ranges, rate)) == len(ranges)


def test_a_fast_vehicle_is_soon_believed():
    assert len(passed(np.linspace(12, 2, 11), rate=5)) >= 8


@given(st.tuples(*[st.floats(-2, 2)] * 3), st.integers(0, 99))
def test_velocity_is_found_through_noise_and_dropped_frames(velocity, seed):
    random, kalman, errors = np.random.default_rng(seed), PositionFilter(), []
    for time in np.cumsum(random.integers(1, 4, 45)) / 30:
        point = np.multiply(velocity, time) + random.normal([3, 0, 0], 0.015)
        motion = kalman.update(time, point, point - [2, 0, 0])
        errors.append(np.linalg.norm(motion.velocity - velocity))
        assert np.linalg.eigvalsh(motion.covariance).min() > 0
    assert np.mean(errors[10:]) < 0.1


def test_a_frame_that_jumps_is_not_a_velocity():
    kalman = PositionFilter()
    for step in range(60):
        camera = np.array([5.0 * (step >= 30), 0, 0])
        motion = kalman.update(step / 30, camera + np.array([2, 0, 0]), camera)
        assert np.linalg.norm(motion.velocity) < 0.01
    assert motion.position == pytest.approx([7, 0, 0])


@given(st.floats(-2, 2))
def test_a_ray_that_swings_to_the_right_turns_about_y(rate):
    turn = TurnRate()
    rates = [
        turn.update(time, np.array([np.sin(rate * time), 0, np.cos(rate * time)]))
        for time in np.arange(20) / 30
    ]
    assert rates[0] is None
    assert rates[-1] == pytest.approx([0, rate, 0], rel=0.05, abs=1e-6)
