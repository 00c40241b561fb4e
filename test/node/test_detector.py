"""Detections, points, several targets and saved ones, through the real node."""

import math

import numpy as np
import pytest
from drawn import SIZE, START, scene, walk
from geometry_msgs.msg import Point, PointStamped
from rig import box_of, header
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vision_msgs import msg as vision
from yolo_msgs import msg as yolo

from tracker_ros import Box
from tracker_ros.camera.encodings import raw_pixels
from tracker_ros.media import scenes

OTHER, BLUE = Box(330, 60, 70, 70), scenes.robot((230, 90, 30))


def both(box=START):
    image = scene(box)
    scenes.paste(image, BLUE, OTHER)
    return image


def detection(box, label="robot", score=0.9):
    message, guess = vision.Detection2D(), vision.ObjectHypothesisWithPose()
    message.bbox.center.position.x, message.bbox.center.position.y = map(float, box.centre)
    message.bbox.size_x, message.bbox.size_y = map(float, box[2:])
    guess.hypothesis.class_id, guess.hypothesis.score = label, score
    message.results = [guess]
    return message


def detect(rig, head, *detections):
    message = vision.Detection2DArray(header=head, detections=list(detections))
    rig.publisher(vision.Detection2DArray, "detections").publish(message)


def click(rig, x, y, head=None):
    message = PointStamped(header=head or header(0), point=Point(x=float(x), y=float(y)))
    rig.publisher(PointStamped, "init_point").publish(message)


def remove(rig, text):
    rig.publisher(String, "remove_target").publish(String(data=text))


def test_a_stream_of_boxes_keeps_the_id_and_every_frame_is_answered(start):
    rig, boxes = start().begin(), walk(31)[1:]
    for index, box in enumerate(boxes):
        assert rig.step(scene(box)).overlap(box) > 0.7
        if index % 3 == 0:
            rig.send_box(box, header(rig.seconds))
    rig.wait_for_event("initialized", 11)
    assert [event["target_id"] for event in rig.events] == ["1"] * 11
    assert len(rig.boxes) == 31


def test_a_class_and_a_click_start_two_targets_and_steering_stays_with_the_first(start):
    rig = start(max_targets=2, follow_class=7)
    heard = rig.listen(vision.Detection2DArray, "target_detections")
    overlays = rig.listen(Image, "target_image")
    rig.calibrate()
    rig.publisher(vision.Detection2DArray, "detections")
    rig.publisher(PointStamped, "init_point")
    head = rig.send(both())
    detect(rig, head, detection(START, "7"), detection(OTHER, "blue"))
    rig.wait_for_event("initialized")
    click(rig, *OTHER.centre, head)
    assert float(rig.wait_for_event("initialized", 2)["x"]) == OTHER.x

    def places():
        rig.send_depth(np.full(SIZE[::-1], 2000, np.uint16), rig.seconds)
        assert rig.step(both()).overlap(START) > 0.7
        return heard and [d.results[0].pose.pose.position.z for d in heard[-1].detections]

    rig.wait(lambda: places() == pytest.approx([2, 2]) and overlays)
    classes = [(d.id, d.results[0].hypothesis.class_id) for d in heard[-1].detections]
    assert classes == [("1", "7"), ("2", "blue")]
    id_label = np.s_[36:56, 334:350]
    rig.wait(lambda: places() and np.median(raw_pixels(overlays[-1])[id_label]) == 30)
    assert "remove some" in rig.set("max_targets", 1).reason

    remove(rig, "1")
    assert rig.wait_for_event("stopped")["target_id"] == "1"
    rig.wait(lambda: box_of(rig.boxes[-1]) is None)
    count, head = len(rig.boxes), rig.send(both())
    rig.wait(lambda: heard[-1].header == head and "set primary_target" in rig.health["message"])
    assert ([d.id for d in heard[-1].detections], len(rig.boxes)) == (["2"], count)
    assert rig.set("primary_target", 2).successful
    assert rig.step(both()).overlap(OTHER) > 0.7


def test_bad_input_on_every_topic_gets_a_clear_answer_and_the_target_stays(start):
    rig, good = start().begin(), detection(START)
    rear, past, future = header(0, "rear_camera"), header(5), header(5000)
    cases = [
        ("rear_camera", lambda: rig.send_box(OTHER, rear)),
        ("rear_camera", lambda: click(rig, 5, 5, rear)),
        ("outside the 480x320", lambda: click(rig, math.nan, 5)),
        ("outside the 480x320", lambda: click(rig, 5, 1e30)),
        ("no longer kept", lambda: click(rig, 5, 5, past)),
        ("no frame with the stamp", lambda: click(rig, 5, 5, future)),
        ("no detection is under the point, and this tracker", lambda: click(rig, 5, 5)),
        ("no target 7 to remove; the ids are: 1", lambda: remove(rig, "7")),
        ("takes an id", lambda: remove(rig, "")),
        ("takes an id", lambda: remove(rig, "9" * 5000)),
        ("rear_camera", lambda: detect(rig, rear, good)),
        ("no longer kept", lambda: detect(rig, past, good)),
        ("no frame with the stamp", lambda: detect(rig, future, good)),
        ("a coordinate", lambda: detect(rig, header(0), detection(Box(math.nan, 0, 9, 9)))),
        ("no area", lambda: detect(rig, header(0), detection(Box(50, 50, -9, 9)))),
        ("the score", lambda: detect(rig, header(0), detection(START, score=math.nan))),
        ("10000 detections", lambda: detect(rig, header(0), *[good] * 10_000)),
    ]
    for count, (cause, send) in enumerate(cases, 1):
        send()
        event = rig.wait_for_event("rejected", count)
        assert cause in event["reason"]
        assert (event["state"], event["target_id"]) == ("tracking", "1")
        assert rig.step(scene(START)).overlap(START) > 0.7
    rig.wait(lambda: rig.health.get("bad_detections") == "7")
    assert "a name or a whole number" in rig.set("follow_class", 1.5).reason
    assert set(rig.event_names[1:]) == {"rejected"}


def test_yolo_ros_is_understood_on_the_same_topic(start):
    rig = start()
    rig.wait(lambda: rig.node.count_subscribers("detections"))
    found = yolo.Detection(class_id=3, class_name="robot", score=0.9)
    found.bbox.center.position.x, found.bbox.center.position.y = map(float, START.centre)
    found.bbox.size.x = found.bbox.size.y = 56.0
    assert rig.set("follow_class", 3).successful
    publisher = rig.publisher(yolo.DetectionArray, "detections")
    publisher.publish(yolo.DetectionArray(header=rig.send(scene(START)), detections=[found]))
    assert float(rig.wait_for_event("initialized")["x"]) == START.x


def test_a_target_survives_a_restart_and_a_damaged_file_changes_nothing(start, tmp_path):
    path = tmp_path / "target.npz"
    rig = start().begin()
    assert "target_file" in rig.call(Trigger, "tracker/save_target").message
    assert rig.set("target_file", str(path)).successful
    assert all(rig.step(scene(box)) for box in walk(20, dx=1))
    assert rig.call(Trigger, "tracker/save_target").success

    rig = start(target_file=path)
    assert rig.call(Trigger, "tracker/load_target").message == f"loaded target 1 from {path}"
    assert [rig.step(scene(OTHER)) for _ in range(15)][-1].overlap(OTHER) > 0.6
    path.write_bytes(path.read_bytes()[:2000])
    response = rig.call(Trigger, "tracker/load_target")
    assert (response.success, "damaged" in response.message) == (False, True)
    assert rig.step(scene(OTHER)).overlap(OTHER) > 0.6
    assert rig.event_names == ["lost", "redetected"]
