from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box, InputError
from tracker_ros.camera.rays import Lens, target_depth

K = np.array([[400.0, 0, 322], [0, 410, 236], [0, 0, 1]])
IMAGE, BOX = Box(0, 0, 640, 480), Box(100, 100, 80, 120)


def info(model="plumb_bob", d=(), roi=(0, 0, 0, 0), k=K, binning=(0, 0)):
    roi = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    )
    p = np.hstack([K * [[0.5], [0.5], [1]], np.zeros((3, 1))]).ravel()
    binned = dict(zip(("binning_x", "binning_y"), binning, strict=True))
    return SimpleNamespace(
        width=640, height=480, k=k.ravel(), p=p, d=d, distortion_model=model, roi=roi, **binned
    )


def dot_at(x, y):
    return Box.around(x + 0.5, y + 0.5, 10, 10)


@given(st.floats(-0.8, 0.8), st.floats(-0.6, 0.6), st.booleans())
def test_a_ray_undoes_the_lens(x, y, is_fisheye):
    d = np.array([0.05, -0.01, 0.002, 0] if is_fisheye else [-0.32, 0.11, 1e-3, -1e-3, 0])
    project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
    pixel = project(np.array([[[x, y, 1.0]]]), np.zeros(3), np.zeros(3), K, d)[0].ravel()
    lens = Lens.from_camera_info(info("equidistant" if is_fisheye else "plumb_bob", d), False)
    expected = np.array([x, y, 1]) / np.linalg.norm([x, y, 1])
    assert lens.ray(dot_at(*pixel), IMAGE) == pytest.approx(expected, abs=1e-3)


@given(st.floats(0, 110), st.floats(0, 2 * np.pi), st.sampled_from([0, 0.01, 0.06]))
def test_a_fisheye_gives_rays_to_its_very_edge(degrees, turn, k1):
    angle, way = np.radians(degrees), np.array([np.cos(turn), np.sin(turn)])
    k = np.array([[80.0, 2, 322], [0, 82, 236], [0, 0, 1]])
    pixel = k[:2] @ [*(way * angle * (1 + k1 * angle**2 + k1 / 6 * angle**4)), 1]
    lens = Lens.from_camera_info(info("equidistant", [k1, k1 / 6, 0, 0], k=k), False)
    expected = [*(way * np.sin(angle)), np.cos(angle)]
    assert lens.ray(dot_at(*pixel), IMAGE) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "d", [[0.4, 0.2, 0, 0, 0], [-0.3, 0.1, 0, 0, 0], [2, 0.3, 0, 0, 0, 2.4, 1, 0]]
)
@given(st.floats(-1.7, 1.7), st.floats(-1, 1))
def test_a_strongly_bent_lens_gives_rays_to_its_corners(d, x, y):
    ray, zero = np.array([x, y, 1]) / np.linalg.norm([x, y, 1]), np.zeros(3)
    pixel = cv2.projectPoints(ray[None, None], zero, zero, K, np.array(d, float))[0].ravel()
    lens = Lens.from_camera_info(info("rational_polynomial", d), False)
    assert lens.ray(dot_at(*pixel), IMAGE) == pytest.approx(ray, abs=1e-4)


@pytest.mark.parametrize("binning", [(2, 1), (0, 2), (4, 2)])
def test_unequal_binning_gives_the_same_ray(binning):
    scale = [1 / max(factor, 1) for factor in binning]
    whole, binned = (Lens.from_camera_info(info(binning=b), False) for b in ((0, 0), binning))
    ray = binned.ray(BOX.rescaled(*scale), IMAGE.rescaled(*scale))
    assert ray == pytest.approx(whole.ray(BOX, IMAGE))


def test_a_binned_region_and_a_rectified_image_have_their_own_centres():
    binned = Lens.from_camera_info(info(roi=(200, 100, 320, 240)), False)
    assert binned.ray(Box.around(61.25, 68.25, 8, 8), Box(0, 0, 160, 120)) == pytest.approx(
        [0, 0, 1]
    )
    rectified = Lens.from_camera_info(info(d=[-0.3, 0, 0, 0, 0]), True)
    assert rectified.ray(dot_at(361, 118), IMAGE) == pytest.approx([0.5**0.5, 0, 0.5**0.5])


def test_an_unusable_calibration_gives_no_ray():
    with pytest.raises(InputError, match="no calibration"):
        Lens.from_camera_info(info(k=np.zeros(9).reshape(3, 3)), False)
    with pytest.raises(InputError, match="'odd' is not supported"):
        Lens.from_camera_info(info("odd", [0.1]), False)
    with pytest.raises(InputError, match="the image is 1280x720"):
        Lens.from_camera_info(info(), False).ray(BOX, Box(0, 0, 1280, 720))


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_depth_is_the_thin_targets_despite_holes_and_background(hole):
    depth = np.full((480, 640), 6.0, np.float32)
    depth[100:220, 128:152] = 2.0
    depth[np.random.default_rng(0).random(depth.shape) < 0.3] = hole
    assert target_depth(depth, BOX) == 2.0


def test_depth_is_not_that_of_a_post_in_front():
    depth = np.full((480, 640), 6.0)
    depth[100:220, 100:180], depth[:, 130:150] = 3.0, 1.0
    assert target_depth(depth, BOX) == 3.0


def test_a_picture_on_a_wall_has_the_walls_depth():
    assert target_depth(np.full((480, 640), 4000, np.uint16), BOX) == 4000


def test_a_target_made_of_holes_has_no_depth():
    depth = np.full((480, 640), 6.0)
    cv2.ellipse(depth, (140, 160), (36, 56), 0, 0, 360, 0, cv2.FILLED)
    assert target_depth(depth, BOX) is None
    assert target_depth(depth * 0, BOX) is None


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("equidistant", [-0.4, 0.01, 0, 0]),
        ("equidistant", [-0.5, 0.1, 0, 0]),
        ("plumb_bob", [-0.5, 0, 0, 0, 0]),
        ("plumb_bob", [-0.5, 0.1, 0, 0, 0]),
    ],
)
def test_beyond_the_calibrated_field_there_is_no_ray(model, d):
    with pytest.raises(InputError, match="outside the part of the lens"):
        Lens.from_camera_info(info(model, d), False).ray(dot_at(630, 470), IMAGE)
