"""Publishes `target_image`: on a thread of its own, and only while someone looks."""

from __future__ import annotations

import textwrap
import threading
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from tracker_ros.camera.encodings import Decoder
from tracker_ros.media.drawing import draw_targets
from tracker_ros.node.plumbing import image_message, jpeg_message
from tracker_ros.pipeline.outputs import Overview


class Overlay:
    def __init__(
        self, node: Node, settings: Mapping[str, Any], warn: Callable[[str], None]
    ) -> None:
        self._settings, self._warn = settings, warn
        compressed = node.resolve_topic_name("target_image") + "/compressed"
        self._outlets = (
            (node.create_publisher(Image, "target_image", 1), image_message),
            (node.create_publisher(CompressedImage, compressed, 1), jpeg_message),
        )
        self._decoder = Decoder()
        self._latest: Overview | None = None
        self._offered, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __call__(self, overview: Overview) -> None:
        if any(publisher.get_subscription_count() for publisher, _ in self._outlets):
            self._latest = overview
            self._offered.set()

    def close(self) -> None:
        self._closing.set()
        self._offered.set()
        self._thread.join()

    def _run(self) -> None:
        while self._offered.wait() and not self._closing.is_set():
            self._offered.clear()
            try:
                if self._latest:
                    self._publish(self._latest)
            except Exception as error:  # A picture is not worth the thread.
                self._warn(f"skipping an image: {error}")
            if self._closing.wait(1 / self._settings["overlay_rate"]):
                return

    def _publish(self, overview: Overview) -> None:
        capture, results = overview.capture, {k: t.result for k, t in overview.targets.items()}
        frame = self._decoder.decode(capture.message, capture.time)
        image = draw_targets(frame, results, self._settings["overlay_size"])
        if reasons := {r.reason: None for r in results.values() if r.reason and not r.box}:
            _write_reason(image, "; ".join(reasons))
        for publisher, encode in self._outlets:
            if publisher.get_subscription_count():
                publisher.publish(encode(capture.message.header, image))


def _write_reason(image: np.ndarray, reason: str) -> None:
    """In a dark band along the bottom."""
    height, width = image.shape[:2]
    size = max(round(width / 640), 1)
    lines = textwrap.wrap(reason, max(width // (10 * size), 8), max_lines=3)
    top = max(height - (20 * len(lines) + 6) * size, 0)
    image[top:] = 30
    for number, line in enumerate(lines, 1):
        origin, font = (6 * size, top + (20 * number - 2) * size), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(image, line, origin, font, 0.5 * size, (255, 255, 255), size, cv2.LINE_AA)
