"""What the node does for a tracker that segments, is slow, or first builds engines."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from drawn import START, scene, walk
from rig import box_of
from sensor_msgs.msg import Image

from tracker_ros import Box
from tracker_ros.camera.encodings import raw_pixels

SEGMENTING = """
import dataclasses, time, numpy
from tracker_ros.mask import Mask
from tracker_ros.trackers.recrn import Recrn
locate = Recrn.locate
def segment(*args):
    time.sleep({delay})
    found = locate(*args)
    return [dataclasses.replace(c, mask=Mask(numpy.ones((2, 2), "f4"), c.box)) for c in found]
Recrn.locate = segment
"""


@pytest.fixture(params=["stand-in", pytest.param("sam2", marks=pytest.mark.sam2)])
def start_segmenting(request, start):
    if request.param == "sam2":
        return lambda delay, **parameters: start(tracker="sam2", **parameters)
    return lambda delay, **parameters: start(SEGMENTING.format(delay=delay), **parameters)


def test_the_mask_has_the_images_header_shows_in_the_overlay_and_is_blank_when_lost(
    start_segmenting,
):
    rig = start_segmenting(0).begin()
    masks, overlays = rig.listen(Image, "target_mask"), rig.listen(Image, "target_image")
    rig.wait(lambda: rig.step(scene(START)) and masks and len(overlays) > 1)
    rig.wait(lambda: masks[-1].header == rig.boxes[-1].header)
    assert (masks[-1].encoding, masks[-1].width, masks[-1].height) == ("mono8", 480, 320)
    assert Box(*cv2.boundingRect(raw_pixels(masks[-1]))).overlap(START) > 0.8
    body = np.s_[190:194, 118:138, 2]
    assert raw_pixels(overlays[-1])[body].mean() < scene(START)[body].mean() - 40

    rig.wait(lambda: not rig.step(scene() * 0))
    rig.wait(lambda: masks[-1].header == rig.boxes[-1].header)
    assert not raw_pixels(masks[-1]).any()


def test_a_slow_tracker_catches_up_and_raises_no_alarm(start_segmenting):
    rig, boxes = start_segmenting(0.3, silence_timeout=1), walk(160, dx=2)
    rig.wait(lambda: rig.health.get("backend"))
    heads, lags = [], []
    for index, box in enumerate(boxes):
        heads.append(rig.send(scene(box)))
        rig.pause(1 / 30)
        if index == 45:
            rig.send_box(START, heads[0])
        lags += [index - heads.index(message.header) for message in rig.boxes[len(lags) :]]
    assert rig.event_names == ["initialized"]
    assert 3 <= len(lags) < 60
    assert max(lags) < 30
    assert all(box_of(m).overlap(boxes[heads.index(m.header)]) > 0.6 for m in rig.boxes)


def test_an_engine_build_shows_in_the_log_and_the_diagnostics(start, tmp_path):
    ready = tmp_path / "ready"
    code = f"""
import os, sys, time, pytest
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import fake_gpu
trt = fake_gpu.install(pytest.MonkeyPatch())
build = trt.build_serialized_network
def slowly(*args):
    while not os.path.exists({str(ready)!r}): time.sleep(0.05)
    return build(*args)
trt.build_serialized_network = slowly
"""
    rig = start(code, backend="tensorrt")
    rig.wait(lambda: "building recrn engine 1 of 3" in rig.health.get("message", ""))
    assert "building recrn engine 1 of 3" in rig.log
    ready.touch()
    assert rig.begin().step(scene(START)).overlap(START) > 0.7
