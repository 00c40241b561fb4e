"""Bearing, point and detections, and the example that turns towards the target."""

import math

import numpy as np
import pytest
from drawn import ROBOT, SIZE, START, backdrop, raw_fields, scene
from geometry_msgs.msg import PointStamped, Twist, Vector3Stamped
from ranged import FOCAL
from rig import as_message, header
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker

from tracker_ros import Box
from tracker_ros.media import scenes

PLACE = np.array([-0.5, 0.1, 2.0])


def seen_at(place):
    return Box.around(*(np.divide(SIZE, 2) + FOCAL * place[:2] / place[2]), 56, 56)


def send_depth(rig, place, seconds, encoding="16UC1"):
    mask = np.zeros_like(scene())
    scenes.paste(mask, ROBOT[..., [3] * 4], seen_at(place))
    metres = np.where(mask[..., 0] > 127, place[2], 7.0).astype(np.float32)
    metres[::3, ::2] = np.nan
    pixels = metres if encoding == "32FC1" else (np.nan_to_num(metres) * 1000).astype(np.uint16)
    message = as_message(raw_fields(pixels, encoding, SIZE), header(seconds))
    rig.publisher(Image, "depth").publish(message)


def step_with_depth(rig, place, encoding="16UC1", age=0.0):
    send_depth(rig, place, rig.seconds + 0.2 - age, encoding)
    rig.pause(0.1)
    rig.step(scene(seen_at(place)), rig.seconds + 0.2)
    rig.pause(0.1)


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def test_a_target_at_a_known_place_gives_its_bearing_and_point(start):
    rig = start()
    bearings, points = (
        rig.listen(Vector3Stamped, "target_bearing"),
        rig.listen(PointStamped, "target_point"),
    )
    markers = rig.listen(Marker, "target_marker")
    rig.calibrate()
    rig.begin(box=seen_at(PLACE))
    for step, encoding in enumerate(("16UC1", "32FC1"), 1):
        place = PLACE + step * np.array([0.04, -0.02, 0.0])
        step_with_depth(rig, place, encoding)
        rig.wait(lambda step=step: len(points) == step < len(bearings) and markers)
        rig.wait(lambda: markers[-1].header == points[-1].header)
        assert xyz(bearings[-1].vector) @ place / np.linalg.norm(place) > math.cos(
            math.radians(0.5)
        )
        assert np.linalg.norm(xyz(points[-1].point) - place) < 0.02 * np.linalg.norm(place)
        assert bearings[-1].header == points[-1].header == rig.boxes[-1].header
        assert markers[-1].pose.position == points[-1].point

    step_with_depth(rig, place, age=0.15)
    assert len(points) == 2
    send_depth(rig, place, rig.seconds)
    rig.wait(lambda: points[-1].header == rig.boxes[-1].header)
    for _ in range(10):
        rig.step(scene() * 0)
    rig.pause(0.2)
    assert markers[-1].action == Marker.DELETE
    assert [b.header for b in bearings] == [b.header for b in rig.boxes if b.polygon.points]


def test_the_point_is_a_tf_frame(start):
    from tf2_msgs.msg import TFMessage

    rig = start()
    heard = rig.listen(TFMessage, "/tf")
    rig.calibrate()
    step_with_depth(rig.begin(box=seen_at(PLACE)), PLACE)
    transform = rig.wait(lambda: heard)[0].transforms[0]
    assert (transform.header.frame_id, transform.child_frame_id) == (
        "optical",
        f"{rig.namespace[1:]}/target",
    )
    assert xyz(transform.transform.translation) == pytest.approx(PLACE, abs=0.03)


def test_a_detector_hands_over_and_gets_detections_back(start):
    vision = pytest.importorskip(
        "vision_msgs.msg", reason="vision_msgs comes with a ROS installation"
    )
    rig = start()
    heard = rig.listen(vision.Detection2DArray, "target_detections")
    detection = vision.Detection2D(header=rig.send(scene(START)))
    detection.bbox.center.position.x, detection.bbox.center.position.y = START.centre
    detection.bbox.size_x = detection.bbox.size_y = 56.0
    rig.publisher(vision.Detection2D, "init_detection").publish(detection)
    first = rig.wait(lambda: heard)[0].detections[0]
    assert (first.bbox, first.id, first.results[0].hypothesis.score) == (detection.bbox, "1", 1.0)
    rig.send_box([])
    rig.wait(lambda: heard[-1].detections == [])


def test_the_example_centres_a_panning_camera_and_stops_on_loss_and_on_silence(start):
    rig = start()
    follower = rig.launch("follow_node", tilt=True, timeout=5)
    commands = rig.listen(Twist, "cmd_vel")
    rig.calibrate()
    rig.wait(
        lambda: (
            rig.node.count_subscribers("target_bearing") and rig.node.count_publishers("cmd_vel")
        )
    )
    rig.pause(0.3)
    left_and_down, target = np.zeros(2), Box(150, 330, 56, 56)

    def view():
        x, y = np.rint([100, 60] + FOCAL * left_and_down * [-1, 1]).astype(int)
        x += 100
        image = backdrop(900, 600, 2).copy()
        scenes.paste(image, ROBOT, target.shifted(130, -40))
        return image[y : y + SIZE[1], x : x + SIZE[0]], target.shifted(130 - x, -40 - y)

    rig.begin(*view())
    # Discovery may still be under way, and then the first bearings are not heard.
    for _ in range(30):
        rig.step(view()[0])
        rig.pause(0.3)
        if commands:
            break
    heard = len(commands)
    for step in range(60):
        rig.wait(lambda step=step: len(commands) >= heard + step)
        left_and_down += np.array([commands[-1].angular.z, commands[-1].angular.y]) / 30
        rig.step(view()[0])
    assert view()[1].centre == pytest.approx((240, 160), abs=6)

    for _ in range(5):
        rig.step(view()[0] * 0)
    rig.pause(0.3)
    assert commands[-1] == Twist()
    rig.begin()
    rig.wait(lambda: commands[-1].angular.z > 0.2)
    rig.wait(lambda: commands[-1] == Twist())
    assert (rig.event_names[-1], follower.poll()) == ("initialized", None)
