"""Late and unaligned depth, motion in a fixed frame, and what is said when outputs are missing."""

import subprocess
import sys

import numpy as np
import pytest
from drawn import SIZE, raw_fields, scene
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from ranged import OPTICAL, millimetres, seen_at
from sensor_msgs.msg import Image

from tracker_ros.node.plumbing import xyz
from tracker_ros.pipeline.messages import nanoseconds

PLACE = np.array([-0.5, 0.1, 2.0])


def test_late_depth_gives_motion_in_a_fixed_frame_and_a_new_target_starts_afresh(start):
    rig = start(fixed_frame="odom")
    odometry, poses = (
        rig.listen(Odometry, "target_odometry"),
        rig.listen(PoseStamped, "target_pose"),
    )
    rates = rig.listen(Vector3Stamped, "target_bearing_rate")
    rig.calibrate()
    rig.begin(box=seen_at(PLACE))
    rig.wait(lambda: "no transform from optical to odom" in rig.health.get("no_bearing_rate", ""))
    rig.send_transform("base", "optical", (0, 0, 1), OPTICAL)

    # The robot slides to its left past a target that stands still.
    frames = [(rig.seconds + step / 30, step / 60) for step in range(1, 30)]
    for step, (seconds, left) in enumerate(frames):
        rig.step(scene(seen_at(PLACE + np.array([left, 0, 0]))), seconds)
        rig.send_transform("odom", "base", (0, left, 0), seconds=seconds)
        if step >= 4:
            seconds, left = frames[step - 4]
            rig.send_depth(millimetres(PLACE + np.array([left, 0, 0])), seconds)
    rig.wait(lambda: len(odometry) >= 25 and len(poses) >= 25 and len(rates) >= 25)
    last = odometry[-1]
    assert (last.header.frame_id, last.child_frame_id) == ("odom", f"{rig.namespace[1:]}/target")
    assert xyz(last.pose.pose.position) == pytest.approx((2, 0.5, 0.9), abs=0.03)
    assert xyz(last.twist.twist.linear) == pytest.approx((0, 0, 0), abs=0.1)
    assert 0 < last.twist.covariance[0] < 0.2
    assert (poses[-1].header, poses[-1].pose.position) == (last.header, last.pose.pose.position)
    assert xyz(rates[-1].vector) == pytest.approx((0, 0.25, 0), abs=0.06)

    other = np.array([-0.2, -0.2, 1.2])
    rig.begin(box=seen_at(other)).wait_for_event("initialized", 2)
    rig.send_transform("odom", "base", (0, 0, 0), seconds=rig.seconds)
    rig.send_depth(millimetres(other), rig.seconds)
    rig.wait(lambda: odometry[-1].pose.pose.position.x < 1.9)
    assert xyz(odometry[-1].pose.pose.position) == pytest.approx((1.2, 0.2, 1.2), abs=0.02)
    assert xyz(odometry[-1].twist.twist.linear) == (0, 0, 0)


def test_each_missing_output_is_explained_until_depth_can_be_registered(start):
    rig = start(remap={"depth": "ir/depth"}).begin(box=seen_at(PLACE))
    points, wide = rig.listen(PointStamped, "target_point"), {"size": (424, 240), "focal": 210.0}

    def run_until(condition, depth=None, frame="optical", late=0):
        def step():
            if depth is not None:
                rig.send_depth(depth, rig.seconds + 0.1 - late, frame, "ir/depth")
            rig.step(scene(seen_at(PLACE)), rig.seconds + 0.1)
            rig.pause(0.1)
            return condition()

        rig.wait(step)

    def says(text):
        return lambda: text in rig.health.get("message", "") and text in rig.log

    run_until(says(f"no target_bearing: nothing has come on {rig.namespace}/camera_info"))
    assert rig.health["bearing_hz"] == "0.000"
    rig.calibrate()
    run_until(says(f"no target_point: no depth is coming on {rig.namespace}/ir/depth"))
    run_until(says("another clock"), millimetres(PLACE), late=90)
    depth = millimetres(PLACE - [0.1, 0, 0], **wide)
    run_until(says("the frame ir is not aligned"), depth, "ir")
    assert not points
    rig.calibrate("ir/camera_info", "ir", **wide)
    rig.send_transform("optical", "ir", (0.1, 0, 0))
    run_until(lambda: rig.health["message"] == "tracking", depth, "ir")
    assert float(rig.health["point_hz"]) > 0
    assert xyz(points[-1].point) == pytest.approx(PLACE, abs=0.03)


def test_boxes_alone_raise_no_warning_and_the_overlay_says_why_they_stop(start):
    rig = start(overlay_rate=200)
    overlays = rig.listen(Image, "target_image")
    rig.begin()
    rig.wait(lambda: "camera_info" in rig.health.get("no_bearing", ""))
    assert rig.health["message"] == "tracking"
    rig.wait(lambda: "no target_bearing" in rig.log)
    assert "WARN" not in rig.log
    assert "no target_point" not in rig.log
    rig.wait(lambda: not rig.step(scene() * 0))
    rig.wait(lambda: overlays and overlays[-1].header == rig.boxes[-1].header)
    band = np.reshape(overlays[-1].data, (320, 480, 3))[-26:]
    assert (np.median(band), band.max()) == (30, 255)


def test_a_hot_object_does_not_darken_the_overlay(start):
    rig = start(overlay_rate=200)
    overlays, shown = rig.listen(Image, "target_image"), []
    calm = scene()[..., 1].astype(np.uint16) + 20000
    hot = calm.copy()
    hot[:40] = 60000
    for pixels in (calm, hot):
        since, fields = round(rig.seconds * 1e9), raw_fields(pixels, "mono16", SIZE)

        def is_shown(since=since, fields=fields):
            rig.send(fields)
            rig.pause(0.05)
            return overlays and nanoseconds(overlays[-1].header.stamp) > since

        rig.wait(is_shown)
        shown.append(np.reshape(overlays[-1].data, (320, 480, 3))[60:].astype(int))
    assert np.abs(shown[1] - shown[0]).mean() < 5


def test_the_pose_has_a_stamp_though_the_camera_has_none(start):
    rig = start()
    poses = rig.listen(PoseStamped, "target_pose")
    rig.calibrate()
    rig.send(scene(seen_at(PLACE)), 0)
    rig.send_box(seen_at(PLACE))

    def step():
        rig.send_depth(millimetres(PLACE), 0)
        rig.send(scene(seen_at(PLACE)), 0)
        rig.pause(0.05)
        return poses

    assert nanoseconds(rig.wait(step)[0].header.stamp) > 0


@pytest.mark.parametrize(
    ("module", "parameter"), [("tracker_node", "coast_time:=0.5"), ("follow_node", "distance:=0.0")]
)
def test_help_lists_the_parameters_and_starts_nothing(ros, module, parameter):
    code = f"from tracker_ros.node.{module} import main; main()"
    text = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True, timeout=30)
    assert text.startswith(f"usage: {module}")
    assert parameter in text
