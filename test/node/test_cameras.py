"""Whatever the camera does."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from drawn import START, compress, encode, scene, walk
from rclpy.qos import qos_profile_sensor_data
from rig import box_of
from sensor_msgs.msg import CompressedImage, Image

RED = np.full((8, 8, 4), (0, 0, 255, 255), np.uint8)
ENCODINGS = [
    *("yuv422", "yuv422_yuy2", "uyvy", "yuyv", "nv21", "nv24", "rgb8", "bgra16"),
    *(f"bayer_{order}8" for order in ("rggb", "bggr", "gbrg", "grbg")),
]


def test_a_red_square_is_red_and_tracked_in_every_encoding(start):
    rig = start(overlay_size=1000, overlay_rate=240)
    overlays = rig.listen(Image, "target_image")
    for encoding, width, padding in [*((name, 480, 0) for name in ENCODINGS), ("bgr8", 641, 1)]:
        boxes = walk(6, dx=4)
        images = [
            encode(scene(box, size=(width, 320), sprite=RED), encoding, padding=padding)
            for box in boxes
        ]
        rig.begin(images[0])
        assert [rig.step(image) for image in images][-1].overlap(boxes[-1]) > 0.7, encoding
        rig.wait(lambda: overlays and overlays[-1].header == rig.boxes[-1].header)
        blue, green, red = np.reshape(overlays[-1].data, (320, width, 3))[178, 148]
        assert red > 220, encoding
        assert max(blue, green) < 30, encoding
        rig.stop()
    assert images[0].step == 1924


def test_ten_bit_mono_is_tracked_the_same_in_both_byte_orders(start):
    rig, tracks = start(), []
    for big_endian in (False, True):
        images = [encode(scene(box), "mono16", big_endian=big_endian) for box in walk(12)]
        rig.begin(images[0])
        tracks.append([rig.step(image) for image in images])
        rig.stop()
    assert tracks[0][-1].overlap(walk(12)[-1]) > 0.7
    np.testing.assert_allclose(*tracks, atol=0.01)


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_each_bad_image_gives_one_message_and_tracking_goes_on(start, transport):
    if transport == "raw":
        good = encode(scene(START))
        changes = {
            "bytes of data": {"data": good.data[:99]},
            "'h264' is not supported": {"encoding": "h264"},
            "0x0": {"width": 0, "height": 0, "data": b""},
            "9000x320": {"width": 9000},
        }
    else:
        good, png = compress(scene(START)), compress(scene(), ".png")
        changes = {
            "JPEG image is cut off": {"data": good.data[:9000]},
            "not a readable": {"data": b""},
            "damaged": {"data": png.data[:9000]},
        }
    rig = start(image_transport=transport).begin(good)
    for cause, change in changes.items():
        for _ in range(3):
            rig.send(SimpleNamespace(**vars(good) | change))
        rig.wait(lambda cause=cause: cause in rig.log)
        assert rig.step(good).overlap(START) > 0.7
        assert rig.log.count(cause) == 1
    assert rig.event_names == ["initialized"]


@pytest.mark.parametrize("stamps", [[*np.arange(10, 12, 0.1)] * 2, [0] * 40], ids=["loop", "zero"])
def test_boxes_keep_coming_whatever_the_stamps(start, stamps):
    rig = start(use_sim_time=True, init_box=list(START))
    for box, seconds in zip(walk(40), stamps, strict=True):
        assert rig.step(scene(box), seconds).overlap(box) > 0.7


def test_a_silent_camera_loses_the_target_even_while_simulated_time_stands_still(start):
    rig = start(use_sim_time=True).begin()
    assert rig.set("silence_timeout", 1).successful
    assert rig.wait_for_event("lost")["reason"] == "the camera is silent"
    rig.wait(lambda: "silent" in rig.health.get("message", ""))
    assert [(box_of(m), m.header) for m in rig.boxes[1:]] == [(None, rig.boxes[0].header)]

    rig.set("silence_timeout", 60)
    rig.unplug("image")
    larger = cv2.resize(scene(START), None, fx=2, fy=2)
    boxes = [rig.step(larger) for _ in range(12)]
    assert boxes[-1]
    assert all(box.overlap(START.rescaled(2, 2)) > 0.6 for box in boxes if box)


def test_reliability_follows_a_camera_that_starts_late_and_changes(start):
    rig = start(init_box=list(START))
    rig.wait(lambda: rig.health.get("backend"))
    for qos in (qos_profile_sensor_data, 10, qos_profile_sensor_data):
        rig.publisher(Image, "image", qos)
        count = len(rig.boxes)
        rig.wait(
            lambda count=count: (
                rig.send(scene(START)) and (rig.pause(0.05) or len(rig.boxes) > count + 2)
            )
        )
        assert box_of(rig.boxes[-1]).overlap(START) > 0.7
        rig.unplug("image")


def test_a_frozen_camera_gives_one_loss_and_an_empty_box(start):
    rig = start().begin()
    assert rig.set("silence_timeout", 1).successful
    rig.wait(
        lambda: rig.send(scene(START), rig.seconds) and (rig.pause(0.05) or "repeats" in rig.log)
    )
    rig.wait_for_event("lost")
    rig.wait(lambda: len(rig.boxes) > 1)
    assert [box_of(message) for message in rig.boxes[1:]] == [None]
    assert rig.event_names == ["initialized", "lost"]


def test_a_topic_of_another_type_is_named(start):
    rig = start()
    rig.node.create_publisher(CompressedImage, "image", 1)
    rig.wait(lambda: "carries sensor_msgs/msg/CompressedImage" in rig.log)
