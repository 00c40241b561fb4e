"""`track` on a bag with the node's inputs, and with several boxes."""

import csv
import json
import math
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from drawn import START, compress, scene, walk, write_sequence
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tracker_ros import Box, MultiTracker
from tracker_ros.cli.main import main
from tracker_ros.media.video import Video
from tracker_ros.pipeline.messages import read_detections, serialised_count

FAST = "--tracker=cacf", "--backend=cpu"
OTHER = Box(330, 40, 70, 70)
BOXES = walk(20)
DEFINITIONS = {
    "vision_msgs/Point2D": "float64 x;float64 y",
    "vision_msgs/Pose2D": "vision_msgs/Point2D position;float64 theta",
    "vision_msgs/BoundingBox2D": "vision_msgs/Pose2D center;float64 size_x;float64 size_y",
    "vision_msgs/ObjectHypothesis": "string class_id;float64 score",
    "vision_msgs/ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis;geometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/Detection2D": (
        "std_msgs/Header header;ObjectHypothesisWithPose[] results;BoundingBox2D bbox;string id"
    ),
    "vision_msgs/Detection2DArray": "std_msgs/Header header;Detection2D[] detections",
    "yolo_msgs/Point2D": "float64 x;float64 y",
    "yolo_msgs/Pose2D": "Point2D position;float64 theta",
    "yolo_msgs/BoundingBox2D": "Pose2D center;Point2D size",
    "yolo_msgs/Detection": (
        "int32 class_id;string class_name;float64 score;string id;BoundingBox2D bbox"
    ),
    "yolo_msgs/DetectionArray": "std_msgs/Header header;Detection[] detections",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for name, text in DEFINITIONS.items():
    STORE.register(get_types_from_msg(text.replace(";", "\n"), name.replace("/", "/msg/")))


def make(kind, *fields, **named):
    return STORE.types[kind.replace("/", "/msg/")](*fields, **named)


def header(index, frame="camera"):
    return make("std_msgs/Header", make("builtin_interfaces/Time", 5, index * 33_000_000), frame)


def polygon(index, box=None):
    points = [make("geometry_msgs/Point32", x, y, 0) for x, y in (box.corners() if box else ())]
    return make(
        "geometry_msgs/PolygonStamped", header(index), make("geometry_msgs/Polygon", points)
    )


def vision(index, box, theta=0.0, frame="camera"):
    origin = make("geometry_msgs/Point", 0, 0, 0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
    pose = make("geometry_msgs/Pose", *origin)
    pose = make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
    guesses = [make("vision_msgs/ObjectHypothesis", *g) for g in (("dog", 0.1), ("robot", 0.9))]
    results = [make("vision_msgs/ObjectHypothesisWithPose", guess, pose) for guess in guesses]
    centre = make("vision_msgs/Pose2D", make("vision_msgs/Point2D", *box.centre), theta)
    bbox = make("vision_msgs/BoundingBox2D", centre, box.w, box.h)
    detection = make("vision_msgs/Detection2D", header(index), results, bbox, "")
    return make("vision_msgs/Detection2DArray", header(index, frame), [detection])


def yolo(index, box):
    centre = make("yolo_msgs/Pose2D", make("yolo_msgs/Point2D", *box.centre), 0.0)
    bbox = make("yolo_msgs/BoundingBox2D", centre, make("yolo_msgs/Point2D", box.w, box.h))
    detection = make("yolo_msgs/Detection", 7, "robot", 0.9, "", bbox)
    return make("yolo_msgs/DetectionArray", header(index), [detection])


def picture(index, data=None):
    data = np.frombuffer(data or compress(scene(BOXES[index], OTHER)).data, np.uint8)
    return make("sensor_msgs/CompressedImage", header(index), "jpeg", data)


def record(path, inputs, storage="MCAP", picture=picture):
    """`inputs` are `(frame after which it arrives, topic, message)`."""
    images = [(index, "/camera/compressed", picture(index)) for index in range(len(BOXES))]
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        topics = {}
        for order, (index, topic, message) in enumerate(
            sorted(images + inputs, key=lambda x: x[0])
        ):
            kind = message.__msgtype__
            if topic not in topics:
                topics[topic] = writer.add_connection(topic, kind, typestore=STORE)
            at = 10**12 + index * 33_000_000 + order
            writer.write(topics[topic], at, STORE.serialize_cdr(message, kind))
    return str(path)


def detector(kind, topic="/yolo/detections"):
    return [(index + 2, topic, kind(index, BOXES[index])) for index in range(0, 18, 3)]


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def story(table):
    return [(int(row["frame"]), row["id"], row["event"]) for row in table if row["event"]]


def test_a_replay_follows_the_recorded_inputs_and_is_the_same_every_time(tmp_path):
    inputs = [
        *detector(vision),
        (4, "/left/init_box", polygon(1, BOXES[1])),
        (6, "/left/init_box", polygon(6, OTHER)),
        (9, "/left/init_box", polygon(8, BOXES[8])),
        (10, "/yolo/detections", vision(10, START, math.nan)),
        (10, "/left/target_detections", vision(10, OTHER)),
        (12, "/left/remove_target", make("std_msgs/String", "2")),
        (17, "/left/init_box", polygon(17)),
    ]
    bag, evidence = record(tmp_path / "bag", inputs), tmp_path / "evidence.jsonl"
    arguments = ["track", bag, "--max-targets=2", f"--evidence={evidence}", "--backend=cpu"]
    assert main([*arguments, f"--out={tmp_path / 'out.csv'}", f"--overlay={tmp_path}/a.mp4"]) == 0
    first = (tmp_path / "out.csv").read_text(), evidence.read_text()
    again = subprocess.check_output([sys.executable, "-m", "tracker_ros", *arguments], text=True)
    assert (again, evidence.read_text()) == first

    table, records = rows(again), [json.loads(line) for line in first[1].splitlines()]
    assert story(table) == [
        (4, "1", "initialized"),
        (6, "2", "initialized"),
        (9, "1", "initialized"),
        (10, "1", "rejected"),
        (12, "2", "stopped"),
        (17, "1", "stopped"),
    ]
    boxes = {int(r["frame"]): Box(*(float(r[k]) for k in "xywh")) for r in table if r["id"] == "1"}
    assert list(boxes) == list(range(4, 18))
    assert all(box.overlap(BOXES[index]) > 0.7 for index, box in boxes.items())
    assert len(records) == len(list(Video(tmp_path / "a.mp4"))) == len(BOXES)
    judged = [t for r in records for t in r["targets"] if t["id"] == 1 and t["evidence"]]
    assert judged[-1]["class"] == "robot"
    assert judged[-1]["decision"]["score"] == judged[-1]["score"]
    assert max(target["evidence"]["detected"] for target in judged) > 0.5


@pytest.mark.parametrize(("kind", "name"), [(vision, "robot"), (yolo, "7")])
def test_follow_class_replays_also_without_definitions_where_they_are_known(
    tmp_path, capsys, kind, name
):
    arguments = "track", record(tmp_path / "bag", detector(kind), "SQLITE3"), *FAST
    assert main([*arguments, "--follow-class=cat"]) == 1
    assert "nothing in it started a target" in capsys.readouterr().err
    assert main([*arguments, f"--follow-class={name}"]) == 0
    printed = capsys.readouterr().out
    assert story(rows(printed)) == [(2, "1", "initialized")]

    with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
    assert main([*arguments, f"--follow-class={name}"]) == (kind is yolo)
    out, error = capsys.readouterr()
    assert "does not define yolo_msgs" in error if kind is yolo else out == printed
    assert main([*arguments, "--box=100,150,56,56"]) == 0


def test_ambiguous_topics_are_named_and_a_box_overrides_the_recorded_one(tmp_path, capsys):
    inputs = [(3, "/a/init_box", polygon(3, OTHER)), (5, "/b/init_box", polygon(5, OTHER))]
    inputs += detector(vision, "/one") + detector(vision, "/two")
    arguments = "track", record(tmp_path / "bag", inputs), *FAST
    for options, cause in {
        (): "--namespace; the bag has: /a, /b",
        ("--namespace=b",): "--detections; the bag has: /one, /two",
        ("--box=900,0,9,9", "--detections=one"): "outside the 480x320",
    }.items():
        assert main([*arguments, *options]) == 1
        assert cause in capsys.readouterr().err
    assert main([*arguments, "--namespace=b", "--detections="]) == 0
    assert story(rows(capsys.readouterr().out)) == [(5, "1", "initialized")]
    for options in ([], ["--detections=two"]):
        assert main([*arguments, "--box=100,150,56,56", *options]) == 0
        table = rows(capsys.readouterr().out)
        assert [row["event"] for row in table] == ["initialized", *[""] * 19]
        assert (len(table[-1]), float(table[-1]["x"])) == (8, pytest.approx(BOXES[-1].x, abs=6))


def test_a_camera_that_freezes_for_good_loses_the_target_in_the_table(tmp_path, capsys):
    inputs = [(1, "/init_box", polygon(1, BOXES[1]))]
    bag = record(tmp_path / "bag", inputs, picture=lambda index: picture(min(index, 5)))
    assert main(["track", bag, "--silence-timeout=0.2", *FAST]) == 1
    table = rows(capsys.readouterr().out)
    assert (story(table), table[-1]["x"]) == ([(1, "1", "initialized"), (19, "1", "lost")], "")


def test_a_damaged_image_before_the_start_costs_no_output(tmp_path, capsys):
    cut = compress(scene(), ".png").data[:999]
    inputs = [(3, "/init_box", polygon(3, BOXES[3]))]
    bag = record(tmp_path / "bag", inputs, picture=lambda i: picture(i, cut if i == 1 else None))
    assert main(["track", bag, f"--overlay={tmp_path}/a.mp4", *FAST]) == 1
    assert "image 1: the compressed image is damaged" in capsys.readouterr().err
    assert len(list(Video(tmp_path / "a.mp4"))) == len(BOXES) - 1


def test_a_tracker_that_fails_fails_the_replay(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(MultiTracker, "update", lambda *_, **__: 1 / 0)
    bag = record(tmp_path / "bag", [(1, "/init_box", polygon(1, BOXES[1]))])
    assert main(["track", bag, *FAST]) == 1
    assert "the tracker failed" in capsys.readouterr().err.splitlines()[-1]


def test_several_boxes_get_a_line_each(tmp_path, capsys):
    write_sequence(tmp_path / "walk", walk(4))
    boxes = "--box=100,150,56,56", "--box=330,40,70,70"
    assert main(["track", str(tmp_path / "walk"), *boxes, *FAST]) == 0
    table = rows(capsys.readouterr().out)
    assert [(row["frame"], row["id"]) for row in table] == [(f, i) for f in "0123" for i in "12"]
    assert [float(row["x"]) for row in table[-2:]] == pytest.approx([109, 330], abs=3)


def test_a_rotated_detection_is_bounded_and_has_its_best_class():
    (detection,), _ = read_detections(vision(0, Box(0, 0, 40, 20), math.pi / 2))
    assert detection.box == pytest.approx((10, -10, 20, 40))
    assert detection[1:] == (0.9, "robot", None)


@pytest.mark.parametrize("is_little", [True, False])
@pytest.mark.parametrize("letters", range(5))
def test_detections_are_counted_before_they_are_read(letters, is_little):
    message = vision(0, START, frame="c" * letters)
    message.detections *= 3
    data = STORE.serialize_cdr(message, message.__msgtype__, little_endian=is_little)
    assert serialised_count(bytes(data)) == 3
