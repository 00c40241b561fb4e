"""Boxes in, boxes and events out."""

import math
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from drawn import START, encode, scene, walk
from names import SHIPPED_TRACKERS
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig import box_of, header, values_of
from sensor_msgs.msg import CompressedImage, Image

from tracker_ros import Box
from tracker_ros.camera.encodings import Decoder
from tracker_ros.evaluation.sequences import find_sequences


def patched(method, prelude):
    """Code for the node's process that runs `prelude` before each call of a tracker's method."""
    return (
        "import time, tracker_ros\n"
        f"original = tracker_ros.MultiTracker.{method}\n"
        f"def wrapped(self, *args, **kwargs):\n    {prelude}\n"
        "    return original(self, *args, **kwargs)\n"
        f"tracker_ros.MultiTracker.{method} = wrapped"
    )


@pytest.mark.parametrize("tracker", SHIPPED_TRACKERS)
def test_follow_lose_find_and_stop(start, tracker):
    rig = start(tracker=tracker)
    rig.begin(scene(START, size=(640, 480)))
    assert [(point.x, point.y) for point in rig.boxes[0].polygon.points] == START.corners()
    assert all(rig.step(scene(box, size=(640, 480))).overlap(box) > 0.7 for box in walk(10))

    covered = [rig.step(np.zeros((480, 640, 3), np.uint8)) for _ in range(30)]
    assert covered[4:] == [None] * 26
    other_side = Box(540, 300, 56, 56)
    back = [rig.step(scene(other_side, size=(640, 480))) for _ in range(15)]
    assert back[-1]
    assert all(box.overlap(other_side) > 0.6 for box in back if box)

    count = len(rig.boxes)
    rig.send_box([])
    rig.wait_for_event("stopped")
    rig.send(scene(START))
    rig.pause(0.3)
    assert [(box_of(box), box.header) for box in rig.boxes[count:]] == [
        (None, rig.boxes[count - 1].header)
    ]
    assert [(e["message"], e["state"], e["target_id"]) for e in rig.events] == [
        ("initialized", "tracking", "1"),
        ("lost", "lost", "1"),
        ("redetected", "tracking", "1"),
        ("stopped", "idle", "1"),
    ]
    assert 1 < float(rig.events[2]["seconds_lost"]) < 1.5
    assert {"x", "y", "w", "h", "score"} <= rig.events[2].keys()
    latecomer = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    heard = rig.listen(DiagnosticArray, "target_events", latecomer)
    rig.wait(lambda: [values_of(report) for report in heard] == rig.events)


def test_real_video(start, real_data):
    sequence = find_sequences(real_data / "short", ["OTB-Crossing"])[0]
    images, labels = sequence.frames(), [Box(*box) for box in sequence.boxes]
    rig = start().begin(next(images), labels[0])
    assert (
        np.mean([rig.step(i).overlap(box) for i, box in zip(images, labels[1:], strict=True)])
        > 0.65
    )


def test_bad_boxes_are_rejected_and_leave_the_target_alone(start):
    rig = start().begin()
    bad = {
        "no area": (Box(10, 10, 0, 30), None),
        "finite": ([(10, 10), (50, 50), (math.nan, 20)], None),
        "outside": (Box(900, 10, 30, 30), None),
        "2 or more points": ([(10, 10)], None),
        "too small": (Box(10, 10, 1, 100), None),
        "no longer kept": (START, header(50)),
        "no frame with the stamp": (START, header(500)),
    }
    for count, (cause, request) in enumerate(bad.items(), 1):
        rig.send_box(*request)
        event = rig.wait_for_event("rejected", count)
        assert cause in event["reason"]
        assert (event["state"], event["target_id"]) == ("tracking", "1")
        assert rig.step(scene(START)).overlap(START) > 0.7


def test_a_box_may_come_first_be_clipped_and_be_repeated(start):
    rig = start()
    for _ in range(3):
        rig.send_box([(-20, 200), (60, 150)])
    rig.send(scene())
    event = rig.wait_for_event("initialized")
    assert [float(event[key]) for key in "xywh"] == [0, 150, 60, 50]
    for _ in range(2):
        rig.send_box(START, header(rig.seconds + 1 / 30))
    rig.step(scene(START))
    rig.step(scene(START))
    assert rig.event_names == ["initialized"] * 2


@pytest.mark.parametrize("delay", [0, 0.12], ids=["fast", "slower than the camera"])
def test_a_stamped_box_catches_up_and_only_the_present_is_published(start, delay):
    rig, boxes = start(patched("update", f"time.sleep({delay})")), walk(75)
    rig.wait(lambda: rig.health.get("backend"))
    heads = []
    for index, box in enumerate(boxes):
        heads.append(rig.send(scene(box)))
        rig.pause(1 / 30)
        if index == 40:
            rig.send_box(START, heads[0])
    rig.wait(lambda: rig.boxes and rig.boxes[-1].header == heads[-1])
    answered = {heads.index(message.header): box_of(message) for message in rig.boxes}
    assert min(answered) >= 40
    assert all(box.overlap(boxes[index]) > 0.6 for index, box in answered.items())


def test_catching_up_ends_although_a_bag_plays_faster_than_the_tracker_strides(start):
    rig = start(patched("update", "time.sleep(0.35)"))
    rig.wait(lambda: rig.health.get("backend"))
    heads = [rig.send(scene(START), rig.seconds + 0.1) for _ in range(15)]
    rig.send_box(START, heads[5])
    rig.wait(lambda: rig.send(scene(START), rig.seconds + 0.1) and (rig.pause(0.02) or rig.boxes))
    assert rig.event_names[0] == "initialized"


def test_a_slow_tracker_skips_to_the_newest_frame(start):
    rig = start(patched("update", "time.sleep(0.5)")).begin()
    heads = [rig.send(scene(box)) for box in walk(5, dx=1)]
    rig.wait(lambda: rig.boxes[-1].header == heads[-1])
    assert len(rig.boxes) < 5
    rig.wait(lambda: int(rig.health.get("dropped_frames", 0)) == 6 - len(rig.boxes))


def test_a_box_sent_while_engines_build_keeps_its_frame_and_the_newest_valid_one_wins(
    start, tmp_path
):
    ready = tmp_path / "ready"
    rig = start(
        "import os\n"
        + patched("__init__", f"while not os.path.exists('{ready}'): time.sleep(0.05)")
    )
    first = rig.send(scene(START))
    for box in (Box(300, 40, 50, 50), START, Box(900, 0, 9, 9)):
        rig.send_box(box, first)
    rig.wait_for_event("rejected")
    for box in walk(20, dx=1):
        last = rig.send(scene(box), rig.seconds + 0.2)
        rig.pause(0.02)
    rig.wait(lambda: "loading" in rig.health.get("message", ""))
    ready.touch()
    rig.wait(lambda: rig.boxes and rig.boxes[-1].header == last)
    assert box_of(rig.boxes[-1]).overlap(box) > 0.7
    assert rig.event_names == ["rejected", "rejected", "initialized"]
    assert rig.events[1]["reason"] == "a newer box replaced it"


def test_a_stuck_worker_withdraws_the_box_and_its_late_answer_is_dropped(start):
    rig = start(
        patched("update", "time.sleep(4 * (not args[0].pixels[0, 0, 0]))"), silence_timeout=2
    ).begin()
    trap = scene(START)
    trap[0, 0] = 0
    head = rig.send(trap)
    rig.pause(0.5)  # Or the worker may skip it for the next image.
    rig.wait(lambda: rig.send(scene(START)) and (rig.pause(0.1) or "redetected" in rig.event_names))
    assert "stuck" in rig.events[1]["reason"]
    assert (box_of(rig.boxes[1]), rig.boxes[1].header) == (None, rig.boxes[0].header)
    assert head not in [message.header for message in rig.boxes]


def test_a_failing_worker_is_reported_everywhere_and_recovers(start):
    rig = start(
        patched("update", "assert args[0].pixels.any(), 'engine on fire'"), traceback=True
    ).begin()
    rig.send(scene() * 0)
    assert "engine on fire" in rig.wait_for_event("lost")["reason"]
    rig.wait(
        lambda: "engine on fire" in rig.health.get("message", "") and not box_of(rig.boxes[-1])
    )
    assert "engine on fire" in rig.log
    assert [rig.step(scene(START)) for _ in range(6)][-1].overlap(START) > 0.7


def test_images_are_taken_while_publishing_is_blocked(start, tmp_path):
    blocked = tmp_path / "blocked"
    code = f"""
import os, time
from tracker_ros.node.masks import MaskPublisher
def block(*args):
    while os.path.exists({str(blocked)!r}): time.sleep(0.05)
MaskPublisher.__call__ = block
"""
    blocked.touch()
    rig = start(code).begin()
    try:
        heads = [rig.send(scene(START)) for _ in range(3)]
        rig.send(SimpleNamespace(**vars(encode(scene())) | {"encoding": "h264"}))
        rig.wait(lambda: rig.health.get("bad_images") == "1")
        assert len(rig.boxes) == 1
    finally:
        blocked.unlink()
    rig.wait(lambda: rig.boxes[-1].header == heads[-1])
    assert len(rig.boxes) == 2


def test_the_overlay_shows_the_box_at_a_capped_size(start):
    rig = start(overlay_size=240).begin()
    for kind, topic in ((Image, "target_image"), (CompressedImage, "target_image/compressed")):
        heard = rig.listen(kind, topic)
        rig.wait(lambda heard=heard: rig.step(scene(START)) and heard)
        image = Decoder().decode(heard[-1], 0).pixels.astype(int)
        assert image.shape == (160, 240, 3)
        left_edge = image[82:96, 48:53]
        assert (left_edge[..., 1] - left_edge[..., 2]).max() > 80


def test_two_namespaced_nodes_do_not_disturb_each_other(start):
    other = Box(300, 60, 70, 70)
    first, second = start(), start(tracker="cacf")
    first.begin()
    second.begin(box=other)
    first.send_box([])
    first.wait_for_event("stopped")
    assert second.step(scene(other)).overlap(other) > 0.7
    assert second.event_names == ["initialized"]


def test_a_repeated_stop_still_stops(start):
    rig = start(init_box=list(START))
    rig.step(scene(START))
    rig.send_box([])
    rig.wait_for_event("stopped")
    rig.set("init_box", list(START))
    rig.wait_for_event("initialized", 2)
    rig.send_box([])
    assert rig.wait_for_event("stopped", 2)["target_id"] == "2"


def test_a_closed_terminal_withdraws_the_box(start):
    rig = start("import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)").begin()
    rig.process.send_signal(signal.SIGHUP)
    assert rig.process.wait(30) == 0
    assert "stopped" in rig.log
