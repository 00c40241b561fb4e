import math
import random

import cv2
import numpy as np
import pytest
from drawn import START, backdrop, scene

from tracker_ros import Box
from tracker_ros.frame import Frame
from tracker_ros.longterm.camera_motion import CameraMotion
from tracker_ros.longterm.motion import GATE, Motion

WORLD = backdrop(900, 480, 4)


def followed(boxes, period, camera=0j):
    motion = Motion.starting_at(boxes[0])
    for box in boxes[1:]:
        motion = motion.predicted(period, camera).corrected(box, period)
    return motion


def measured(before, after):
    return CameraMotion(Frame(before, 0)).measure(Frame(after, 0), 1 / 30)


@pytest.mark.parametrize("rate", [7, 30, 120])
def test_a_steady_path_is_carried_on_and_grows_less_certain(rate):
    motion = followed([START.shifted(80 * n / rate, 0) for n in range(2 * rate + 1)], 1 / rate)
    later = motion.predicted(0.5)
    assert later.box.distance(START.shifted(200, 0)) < 0.15 * START.size
    assert motion.spread < later.spread < motion.predicted(2).spread
    assert later.distance(START.shifted(200, 0)) < GATE < later.distance(START.shifted(120, 0))


def test_the_cameras_motion_is_not_the_targets():
    motion = followed([START.shifted(9 * n, 0) for n in range(30)], 1 / 30, camera=9 + 0j)
    assert abs(motion.place.velocity) < 1e-6


def test_an_erratic_target_gets_a_wider_gate():
    shaken = [START.shifted(40 * math.sin(n / 2), 0) for n in range(60)]
    steady, erratic = followed([START] * 60, 1 / 30), followed(shaken, 1 / 30)
    assert erratic.predicted(0.4).spread > 4 * steady.predicted(0.4).spread


def test_variances_stay_valid_for_any_boxes_and_periods():
    rng = random.Random(0)
    motion = Motion.starting_at(START)
    for _ in range(2000):
        period = 10 ** rng.uniform(-6, 3)
        box = Box(rng.uniform(-1e3, 1e3), rng.uniform(-1e3, 1e3), *rng.choices([4, 60, 900], k=2))
        motion = motion.predicted(period).corrected(box, period)
        assert all(map(math.isfinite, motion.box))
        for each in motion:
            assert each.variance >= 0
            assert each.covariance**2 <= each.variance * each.velocity_variance + 1e-9


@pytest.mark.parametrize("shift", [0, 3, 20, 70])
def test_a_pan_is_measured(shift):
    move = measured(WORLD[:, 100:740], WORLD[:, 100 + shift : 740 + shift])
    assert abs(move.shift + shift) < 1 + 0.05 * shift


def test_something_large_that_passes_is_not_taken_for_a_pan():
    passer = Box(150, 60, 130, 200)
    assert abs(measured(scene(passer), scene(passer.shifted(6, 0))).shift) < 0.5


def test_a_roll_is_measured():
    turned = cv2.warpAffine(WORLD, cv2.getRotationMatrix2D((450, 240), -2, 1), (900, 480))
    move = measured(WORLD[60:420, 200:700], turned[60:420, 200:700])
    assert move.roll == pytest.approx(math.radians(2), rel=0.3)


def test_a_covered_lens_has_no_motion():
    assert measured(scene(), 0 * scene()) is None


def test_a_sudden_change_of_exposure_is_taken_out_and_then_fades():
    camera, dark = CameraMotion(Frame(scene(), 0)), Frame(scene() // 4, 0)

    def brightness(seconds):
        camera.measure(dark, seconds)
        return np.mean(camera.corrected(dark, 0).thumbnail(32, 32))

    assert brightness(1 / 30) == pytest.approx(scene().mean(), rel=0.03)
    assert brightness(60) == pytest.approx(dark.pixels.mean(), rel=0.03)
