"""Choosing the target with a mouse. The tests play RViz's part in the marker protocol."""

import os
import shutil
import signal
import subprocess
import sys
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from drawn import SIZE, START, raw_fields, scene, walk
from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from rig import as_message, header
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import InteractiveMarkerUpdate
from visualization_msgs.srv import GetInteractiveMarkers

from tracker_ros import Box
from tracker_ros.media.video import whole_bgr
from tracker_ros.pipeline.inputs import STILL_TOPIC

TOP_LEFT, _, BOTTOM_RIGHT, _ = START.corners()


class Viewer:
    def __init__(self, rig, seconds=None):
        self.rig = rig
        self.updates = rig.listen(InteractiveMarkerUpdate, "target_selection/update")
        self.initial = rig.call(GetInteractiveMarkers, "target_selection/get_interactive_markers")
        rig.send(scene(START), seconds)
        self.still = rig.wait(lambda: self.updates)[0].markers[0]
        self.picture = self.still.controls[0].markers[0]

    def point(self, pixel):
        """Where the texture puts a pixel, worked out from the message alone."""
        uv = [(c.u, c.v, 1) for c in self.picture.uv_coordinates]
        mapping = np.linalg.lstsq(uv, [(p.x, p.y) for p in self.picture.points], rcond=None)[0]
        x, y = (np.array([pixel[0] / 480, pixel[1] / 320, 1]) @ mapping).tolist()
        return Point(x=x, y=y)

    def gesture(self, name, press=(0, 0), release=None):
        events = Feedback.MOUSE_DOWN, Feedback.POSE_UPDATE, Feedback.BUTTON_CLICK, Feedback.MOUSE_UP
        for event, pixel in zip(events, [press, (1, 1), *[release or press] * 2], strict=True):
            feedback = Feedback(
                marker_name=name,
                event_type=event,
                mouse_point=self.point(pixel),
                mouse_point_valid=True,
            )
            self.rig.publisher(Feedback, "target_selection/feedback").publish(feedback)


def assert_initialized(rig, count, box=START):
    event = rig.wait_for_event("initialized", count)
    assert [float(event[key]) for key in "xywh"] == pytest.approx(box, abs=0.1)


def test_every_gesture_on_the_still(start):
    rig = start()
    viewer = Viewer(rig)
    texture = cv2.imdecode(np.array(viewer.picture.texture.data), cv2.IMREAD_COLOR)
    assert cv2.absdiff(texture, scene(START)).mean() < 4
    assert viewer.picture.texture.format == "jpeg"
    assert viewer.picture.texture_resource.startswith("embedded://")

    viewer.gesture("still", BOTTOM_RIGHT, TOP_LEFT)
    assert_initialized(rig, 1)
    viewer.gesture("stop")
    rig.wait_for_event("stopped")

    viewer.gesture("still", (-80, 400))
    viewer.gesture("still", (10, 20))
    rig.wait(lambda: [marker.name for marker in viewer.updates[-1].markers] == ["corner"])
    viewer.gesture("still", (90, 70))
    assert_initialized(rig, 2, (10, 20, 80, 50))
    rig.wait(lambda: viewer.updates[-1].erases == ["corner"])

    for frame, pixel in (
        ("map", (5, 5)),
        ("tracker_still", TOP_LEFT),
        ("tracker_still", BOTTOM_RIGHT),
    ):
        click = PointStamped(point=viewer.point(pixel))
        click.header.frame_id = frame
        rig.publisher(PointStamped, "clicked_point").publish(click)
    assert_initialized(rig, 3)

    def stills():
        return sum(marker.name == "still" for update in viewer.updates for marker in update.markers)

    rig.step(scene(START))
    assert stills() == 1
    viewer.gesture("refresh")
    rig.wait(lambda: rig.step(scene(START)) and stills() == 2)
    numbers = [viewer.initial.sequence_number, *(update.seq_num for update in viewer.updates)]
    assert set(np.diff(numbers)) == {1}
    assert {marker.name for marker in viewer.initial.markers} == {"refresh", "mode", "stop"}


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_box_drawn_15_s_later_catches_a_target_that_has_moved(start, is_stamped):
    rig = start()
    viewer = Viewer(rig, None if is_stamped else 0)
    for box in walk(60, dx=4.5, dy=1.2):
        rig.send(scene(box), rig.seconds + 0.25 if is_stamped else 0)
        rig.pause(0.01 if is_stamped else 0.25)
    viewer.gesture("still", TOP_LEFT, BOTTOM_RIGHT)
    rig.wait(lambda: rig.boxes)
    answers = [rig.step(scene(box), None if is_stamped else 0) for _ in range(15)]
    assert answers[-1]
    assert all(answer.overlap(box) > 0.6 for answer in answers if answer)


def test_one_click_on_the_still_sends_a_point_with_the_stills_header(start):
    rig = start()
    points, stills = rig.listen(PointStamped, "init_point"), rig.listen(Header, STILL_TOPIC)
    rig.wait(lambda: rig.node.count_publishers(STILL_TOPIC))
    viewer = Viewer(rig)
    viewer.gesture("mode")
    viewer.gesture("still", START.centre)
    assert "no detection is under the point" in rig.wait_for_event("rejected")["reason"]
    rig.wait(lambda: points and stills)
    assert (points[0].point.x, points[0].point.y) == pytest.approx(START.centre, abs=0.1)
    assert points[0].header == stills[0] == header(rig.seconds)
    assert viewer.updates[-1].markers[0].controls[0].markers[1].text == "One click"


def test_two_clicks_in_rqt_image_view(start):
    rig = start(overlay_size=240)
    rig.send(scene(START))
    for count, (topic, scale) in enumerate((("image", 1), ("target_image", 0.5)), 1):
        for x, y in (TOP_LEFT, BOTTOM_RIGHT):
            rig.publisher(Point, f"{topic}_mouse_left").publish(
                Point(x=float(x * scale), y=float(y * scale))
            )
        assert_initialized(rig, count)


@pytest.fixture
def xdotool(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    pytest.importorskip("tkinter")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE
    ) as screen:
        monkeypatch.setenv("DISPLAY", f":{int(screen.stdout.readline())}")
        yield (
            lambda words: (
                subprocess.run(
                    ["xdotool", *words.split()], capture_output=True, text=True, timeout=30
                ).stdout
            )
        )
        screen.terminate()


def is_showing(xdotool):
    return "480x320" in xdotool("search --onlyvisible --name box getwindowgeometry")


def test_select_takes_a_slow_drag_over_a_moving_target(start, xdotool):
    rig = start()
    rig.publisher(Image, "image")
    options = [f"--image-topic={rig.namespace}/image", f"--namespace={rig.namespace}"]
    window = subprocess.Popen([sys.executable, "-m", "tracker_ros", "select", *options])
    try:
        rig.wait(lambda: rig.send(scene(START)) and (rig.pause(0.1) or is_showing(xdotool)))
        # The press sends one message, which is lost unless the window has met the tracker.
        rig.wait(lambda: rig.node.count_publishers("hold_frame"))
        rig.pause(3)
        xdotool("mousemove 100 150 mousedown 1 mousemove 120 170")
        rig.pause(0.5)
        for box in walk(30, dx=2):
            rig.send(scene(box), rig.seconds + 0.1)
            rig.pause(0.02)
        xdotool("mousemove 156 206 mouseup 1")
        assert_initialized(rig, 1)
        assert [rig.step(scene(box)) for _ in range(10)][-1].overlap(box) > 0.6
        points = rig.listen(PointStamped, "init_point")
        rig.wait(lambda: xdotool("mousemove 30 40 click 1") or rig.pause(0.3) or points)
        assert (points[0].point.x, points[0].point.y) == (30, 40)
        xdotool("click 3")
        rig.wait_for_event("stopped")
        window.send_signal(signal.SIGINT)
        assert window.wait(30) == 0
    finally:
        window.kill()


def test_a_hot_object_does_not_darken_selects_picture(ros, monkeypatch):
    pytest.importorskip("tkinter")
    from tracker_ros.node import select_window

    monkeypatch.setattr(select_window, "RubberBand", lambda *_: Mock(is_dragging=False))
    node = Node("select", namespace=f"/select{os.getpid()}")
    window = select_window.SelectWindow(node, "raw")
    calm = scene()[..., 1].astype(np.uint16) + 20000
    hot = calm.copy()
    hot[:40] = 60000
    for pixels in (calm, hot):
        window._on_image(as_message(raw_fields(pixels, "mono16", SIZE), header(1)))
        window._tick()
    node.destroy_node()
    before, after = (whole_bgr(call.args[0])[60:] for call in window.band.show.call_args_list)
    assert cv2.absdiff(before, after).mean() < 5


def test_track_asks_for_the_box_in_a_window(ros, xdotool, tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), scene(START))
    command = [sys.executable, "-m", "tracker_ros", "track", str(tmp_path)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        xdotool("search --sync --onlyvisible --name box sleep 0.5")
        xdotool("mousemove 156 206 mousedown 1 mousemove 100 150 mouseup 1")
        row = process.communicate(timeout=30)[0].splitlines()[1]
    finally:
        process.kill()
    assert Box(*map(float, row.split(",")[2:6])) == START
