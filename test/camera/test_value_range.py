"""A thermal camera whose scene spans about 500 counts."""

from contextlib import closing

import cv2
import numpy as np
import pytest
from drawn import SIZE, START, raw_fields, scene, walk

import tracker_ros
from tracker_ros import Box
from tracker_ros.camera.encodings import Decoder


def counts(*boxes):
    return 22000 + 2.0 * cv2.cvtColor(scene(*boxes), cv2.COLOR_BGR2GRAY)


class Camera:
    def __init__(self, encoding="mono16", target=START):
        self._encoding, self._target, self._decoder, self._stamp = encoding, target, Decoder(), 0
        self._random = np.random.default_rng(0)

    def frame(self, values):
        noisy = values + self._random.integers(0, 3, values.shape)
        pixels = (
            noisy.astype("f4") if self._encoding == "32FC1" else noisy.clip(0, 65535).astype("u2")
        )
        target, self._target, self._stamp = self._target, None, self._stamp + 1 / 30
        message = raw_fields(pixels, self._encoding, values.shape[::-1])
        return self._decoder.decode(message, self._stamp, target)

    def see(self, values):
        frame = self.frame(values)
        return frame.crop(frame.bounds, *values.shape[::-1])[..., 0].astype(int)


STILL = counts(START)


@pytest.mark.parametrize("frames", [1, 20])
@pytest.mark.parametrize(("gain", "drift"), [(1, -600), (1, 9000), (3, 0), (0.3, 0), (1.5, 300)])
def test_drift_and_gain_leave_the_picture_as_it_was(gain, drift, frames):
    camera = Camera()
    first = camera.see(STILL)
    for share in np.arange(1, frames + 1) / frames:
        seen = camera.see((STILL - 22000) * gain**share + 22000 + drift * share)
        assert abs(seen - first).mean() < 5


def test_drift_is_followed_while_the_camera_turns():
    camera, wide = Camera(), np.hstack([STILL, STILL[:, ::-1]] * 2)
    seen = [camera.see(wide[:, 12 * n : 12 * n + SIZE[0]] - 20 * n) for n in range(81)]
    assert abs(seen[-1] - seen[0]).mean() < 15


@pytest.mark.parametrize("columns", [10, 100, 280])
def test_a_hot_object_changes_nothing_else_while_it_comes_stays_and_goes(columns):
    camera, hot = Camera(), STILL.copy()
    hot[:, -columns:] = 30000
    first = camera.see(STILL)
    for values in [hot] * 30 + [STILL]:
        seen = camera.see(values)
        assert abs(seen - first)[:, :200].mean() < 4
        assert (seen[5:-5, -5] == 255).all() == (values is hot)


def test_a_hot_object_in_the_first_frame_leaves_the_target_its_contrast():
    hot = STILL.copy()
    hot[:, -40:] = 30000
    assert Camera().see(hot)[:, :400].std() > 0.8 * Camera().see(STILL)[:, :400].std()


@pytest.mark.parametrize(
    ("encoding", "dead"),
    [("32FC1", np.nan), ("32FC1", -np.inf), ("32FC1", 3e38), ("mono16", 0), ("mono16", 65535)],
)
@pytest.mark.parametrize("target", [START, None])
def test_dead_pixels_are_not_seen(encoding, dead, target):
    spotted = np.where(np.random.default_rng(1).random(STILL.shape) < 0.02, dead, STILL)
    cameras = Camera(encoding, target), Camera(encoding, target)
    for _ in range(3):
        errors = abs(cameras[0].see(spotted) - cameras[1].see(STILL))
        assert errors.mean() < 3
        assert (errors > 60).mean() < 0.001


@pytest.mark.parametrize("blank", [0, np.nan, 22200])
@pytest.mark.parametrize("is_first", [True, False])
def test_the_picture_returns_after_blank_frames(blank, is_first):
    camera = Camera("32FC1", None)
    for values in [STILL] * (not is_first) + [np.full_like(STILL, blank)] * 5:
        camera.see(values)
    assert abs(camera.see(STILL) - Camera("32FC1", None).see(STILL)).mean() < 12


def test_a_tiny_hot_target_is_neither_dead_nor_clipped_as_the_sky_drifts():
    camera, sky = Camera(target=Box(98, 98, 8, 8)), np.full((200, 200), 7000.0)
    sky[100:103, 100:103], sky[101, 101] = 8000, 8500
    for index in range(30):
        seen = camera.see(sky + 100 * index)
        assert seen[101, 101] > seen[100, 100] + 30 > seen[90, 90] + 120


def test_a_target_is_tracked_through_drift_and_dead_pixels():
    camera, is_dead = Camera("32FC1"), np.random.default_rng(1).random(STILL.shape) < 0.01
    with closing(tracker_ros.create("cacf", backend="cpu")) as tracker:
        for index, box in enumerate(walk(30)):
            frame = camera.frame(np.where(is_dead, np.nan, counts(box) - 40 * index))
            result = tracker.update(frame) if index else tracker.init(frame, box)
            assert result.box.overlap(box) > 0.7
