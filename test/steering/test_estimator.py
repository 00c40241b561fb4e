"""Boxes, depth and transforms in any order, with the clock in hand."""

import math
import weakref
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from drawn import SIZE
from hypothesis import given, settings
from hypothesis import strategies as st
from ranged import OPTICAL, depth_fields, info, millimetres, pinhole, seen_at

from tracker_ros import Box, InputError
from tracker_ros.pipeline.history import Capture
from tracker_ros.steering.estimator import BearingRate, Estimate, Estimator, Place
from tracker_ros.steering.locator import Locator
from tracker_ros.steering.transforms import rotation_matrix

PLACE = np.array([0.7, 0.1, 2.0])
WIDE = {"size": (848, 480), "focal": 425.0}


def stamp(step):
    return 10**14 + round(step * 1e9 / 30)


def capture(step, stamp=stamp):
    message = SimpleNamespace(header=SimpleNamespace(frame_id="optical"))
    return Capture(message, Box(0, 0, *SIZE), stamp(step), step / 30, step / 30, step)


class Bench:
    """Time is counted in frames at 30 Hz."""

    def __init__(self, fixed_frame="", calibrated=True):
        self.locator, self.outputs, self.now = Locator(), [], 0
        if calibrated:
            self.locator.colour.update(info(), False)
        self.estimator = Estimator(
            self.locator, fixed_frame, {"coast_time": 0.51}, self.outputs.append
        )

    def see(self, step, place, stamp=stamp):
        self.now = step / 30
        self.estimator.observe(capture(step, stamp), None if place is None else seen_at(place))
        self.estimator.advance(self.now)

    def measure(self, step, *places, stamp=stamp, fields=None):
        self.locator.add_depth(fields or depth_fields(millimetres(*places)), stamp(step), self.now)
        self.estimator.advance(self.now)

    def of(self, kind):
        return {out.capture.number: out for out in self.outputs if isinstance(out, kind)}

    @property
    def points(self):
        return {step: out.point for step, out in self.of(Place).items() if out.point is not None}


def walker(step):
    return PLACE + np.array([-0.015, 0, 0.02]) * step


@pytest.mark.parametrize("lag", [-20, -1, 0, 1, 4, 5, 45])
def test_each_image_gets_its_own_depth_however_early_or_late(lag):
    bench = Bench()
    for step in range(70):
        bench.see(step, walker(step))
        bench.measure(step - lag, walker(step - lag))
    steps = range(max(-lag, 0) + 1, min(70 - lag, 70))
    assert np.array([bench.points[step] for step in steps]) == pytest.approx(
        np.array([walker(step) for step in steps]), abs=0.003
    )
    assert not bench.estimator.summaries()["point"].is_failing


def test_slow_depth_serves_the_images_near_it():
    bench = Bench()
    for step in range(61):
        bench.see(step, PLACE)
        if step % 15 == 0:
            bench.measure(step, PLACE)
    assert {min(step % 15, -step % 15) for step in bench.points} == {0, 1, 2, 3}


def test_without_stamps_depth_is_paired_by_arrival():
    bench = Bench()
    for step in range(20):
        bench.see(step, walker(step), stamp=lambda _: 0)
        bench.measure(step, walker(step), stamp=lambda _: 0)
    assert bench.points[19] == pytest.approx(walker(19), abs=0.003)


def test_the_end_of_a_bags_lap_does_not_hold_up_the_next():
    bench = Bench()
    for step in range(100):
        bench.see(step, PLACE, stamp=lambda step: stamp(step % 90))
        if step % 90 < 80:
            bench.measure(step % 90, PLACE)
    assert set(range(92, 100)) <= bench.points.keys()


@pytest.mark.parametrize(
    ("fields", "hours", "cause"),
    [
        (None, 0, "no depth is coming on depth"),
        (depth_fields(millimetres(PLACE)), -3, "10800 s behind the image's: it has another clock"),
        (depth_fields(millimetres(PLACE)), 3, "10800 s ahead of the image's"),
        (depth_fields(millimetres() * 0), 0, "only holes"),
        (depth_fields(millimetres() | 65535), 0, "only holes"),
        (depth_fields(np.full((320, 480), 1e30, np.float32), encoding="32FC1"), 0, "only holes"),
        (depth_fields(np.ones((320, 480), np.uint8), encoding="mono8"), 0, "16UC1 or 32FC1"),
        (depth_fields(millimetres(size=(480, 270))), 0, "480x270, so not aligned"),
        (depth_fields(millimetres(PLACE), "ir"), 0, "frame ir is not aligned"),
    ],
)
@pytest.mark.parametrize("frames", [10, 100])
def test_a_missing_point_has_its_cause(fields, hours, cause, frames):
    bench = Bench()
    for step in range(frames):
        bench.see(step, PLACE)
        if fields:
            bench.measure(step + hours * 108_000, fields=fields)
    summaries = bench.estimator.summaries()
    assert summaries["bearing"] == (frames, None, False)
    for name in ("point", "odometry"):
        assert (summaries[name].given, summaries[name].is_failing) == (0, True)
        assert cause in summaries[name].cause


def test_without_calibration_every_output_says_so():
    bench = Bench(calibrated=False)
    bench.see(0, PLACE)
    assert {summary.cause for summary in bench.estimator.summaries().values()} == {
        "nothing has come on camera_info"
    }


@settings(max_examples=20)
@given(st.floats(-0.2, 0.2), st.floats(-0.1, 0.1), st.floats(1, 5), st.booleans())
def test_depth_from_another_camera_is_registered(baseline, yaw, metres, is_distorted):
    locator, place = Locator(), PLACE * metres / 2
    turn, shift = (0, math.sin(yaw / 2), 0, math.cos(yaw / 2)), np.array([baseline, 0, 0.05])
    pixels = millimetres((place - shift) @ rotation_matrix(turn), **WIDE)
    d = np.array([0.4, 0, 0, 0, 0]) * is_distorted
    grid = np.dstack(np.meshgrid(np.arange(0, 848, 8.0) + 3.5, np.arange(0, 480, 8.0) + 3.5))
    ideal = cv2.undistortPoints(grid.reshape(-1, 1, 2), pinhole(**WIDE), d, P=pinhole(**WIDE))
    ideal = cv2.resize(ideal.reshape(grid.shape).astype(np.float32), WIDE["size"])
    pixels = cv2.remap(pixels, ideal, None, cv2.INTER_NEAREST)

    locator.colour.update(info(), False)
    locator.depth.update(info("ir", d=d, **WIDE), False)
    locator.add_depth(depth_fields(pixels, "ir"), stamp(0), 0)
    with pytest.raises(InputError, match="no transform from ir to optical"):
        locator.point(seen_at(place), capture(0))
    locator.transforms.add("optical", "ir", None, shift, turn)
    assert locator.point(seen_at(place), capture(0)) == pytest.approx(place, abs=0.02)


def test_depth_in_the_images_frame_but_with_a_wider_lens_is_registered():
    locator, wide = Locator(), {"size": SIZE, "focal": 210.0}
    locator.colour.update(info(), False)
    locator.depth.update(info(**wide), False)
    other = np.array([-0.8, 0, 3.0])
    locator.add_depth(depth_fields(millimetres(PLACE, other, **wide)), stamp(0), 0)
    for place in (PLACE, other):
        assert locator.point(seen_at(place), capture(0)) == pytest.approx(place, abs=0.01)


def test_saturated_depth_is_a_hole_also_where_it_is_registered():
    locator = Locator()
    locator.colour.update(info(), False)
    locator.depth.update(info(focal=210.0), False)
    locator.add_depth(depth_fields(millimetres() | 65535), stamp(0), 0)
    with pytest.raises(InputError, match="only holes"):
        locator.point(seen_at(PLACE), capture(0))


def test_an_occluder_gives_no_point_and_the_estimate_coasts_through_the_loss():
    bench = Bench()
    for step in range(70):
        bench.measure(step, walker(step) * (0.4 if step >= 40 else 1))
        bench.see(step, walker(step) if step < 42 else None)
    estimates = bench.of(Estimate)
    assert (max(bench.points), max(estimates)) == (39, 54)
    assert [step for step, estimate in estimates.items() if estimate.facing] == list(range(40))
    assert estimates[54].motion.position == pytest.approx(walker(54), abs=0.02)
    spreads = [np.trace(estimates[step].motion.covariance[:3, :3]) for step in range(39, 55)]
    assert (np.diff(spreads) > 0).all()
    forward, _, up = rotation_matrix(estimates[39].facing).T
    assert up == pytest.approx([0, -1, 0])
    level = walker(39) * [1, 0, 1]
    assert forward == pytest.approx(level / np.linalg.norm(level), abs=0.01)


@pytest.mark.parametrize("lag", [0, 6])
def test_in_a_fixed_frame_the_cameras_own_motion_is_taken_out(lag):
    bench, velocity = Bench("odom"), np.array([0.8, 0.5, 0])
    bench.locator.transforms.add("base", "optical", None, (0, 0, 1), OPTICAL)

    def base(step):
        yaw = 0.2 * math.sin(step / 10)
        return (step / 50, 0, 0), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))

    for step in range(lag + 40):
        offset = np.array([2.5, -0.5, 0]) + velocity * step / 30 - base(step)[0]
        to_odom = rotation_matrix(base(step)[1]) @ rotation_matrix(OPTICAL)
        bench.see(step, offset @ to_odom)
        bench.locator.transforms.add("odom", "base", stamp(step - lag), *base(step - lag))
        bench.measure(step, offset @ to_odom)
    estimate, offset = bench.of(Estimate)[39], np.array([2.76, 0.15, 0])
    assert estimate.frame == "odom"
    assert estimate.motion.position == pytest.approx([3.54, 0.15, 1], abs=0.01)
    assert estimate.motion.velocity == pytest.approx(velocity, abs=0.02)
    assert rotation_matrix(estimate.facing)[:, 0] == pytest.approx(offset / 2.764, abs=0.01)
    leftwards = np.cross(offset, velocity - [0.6, 0, 0])[2] / (offset @ offset)
    assert bench.of(BearingRate)[39].rate == pytest.approx([0, -leftwards, 0], abs=0.01)


def test_without_the_fixed_frames_transform_only_what_needs_it_is_withheld():
    bench = Bench("odom")
    for step in range(70):
        bench.measure(step, PLACE)
        bench.see(step, PLACE)
    assert (len(bench.points), bench.of(Estimate), bench.of(BearingRate)) == (70, {}, {})
    assert {name: s.cause for name, s in bench.estimator.summaries().items() if s.cause} == {
        "bearing_rate": "there is no transform from optical to odom",
        "odometry": "there is no transform from optical to odom",
    }


def test_an_image_that_waits_for_depth_does_not_keep_its_pixels():
    bench, image = Bench(), capture(0)
    image.message.data = np.zeros(9)
    pixels = weakref.ref(image.message.data)
    bench.estimator.observe(image, seen_at(PLACE))
    del image
    assert pixels() is None
    bench.measure(0, PLACE)
    assert bench.points[0] == pytest.approx(PLACE, abs=0.02)
