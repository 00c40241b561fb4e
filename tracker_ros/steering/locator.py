"""From any box in any recent image to a direction and a point in metres."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from tracker_ros.camera.encodings import raw_pixels
from tracker_ros.camera.rays import Lens, target_depth
from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.pipeline.history import Capture
from tracker_ros.steering.backlog import WAIT_SECONDS, NotYetError
from tracker_ros.steering.registration import MAX_METRES, RegisteredDepth
from tracker_ros.steering.transforms import TransformTree, frame_name

METRES_A_UNIT = {"16uc1": 1e-3, "mono16": 1e-3, "32fc1": 1.0}
MATCH_SECONDS = 0.1
MAX_BYTES = 128 << 20
MAX_DEPTHS = 240


class _Depth(NamedTuple):
    message: Any
    stamp: int
    received: float

    def seconds_after(self, other: Capture | _Depth) -> float:
        if self.stamp and other.stamp:
            return (self.stamp - other.stamp) / 1e9
        return self.received - other.received


class Calibration:
    """The latest word of one `camera_info` topic."""

    def __init__(self, topic: str) -> None:
        self.topic, self.frame = topic, ""
        self._lens: Lens | str = f"nothing has come on {topic}"

    def update(self, info: Any, rectified: bool) -> None:
        self.frame = frame_name(info.header.frame_id)
        try:
            self._lens = Lens.from_camera_info(info, rectified)
        except InputError as error:
            self._lens = f"{error} ({self.topic})"

    @property
    def is_usable(self) -> bool:
        return isinstance(self._lens, Lens)

    @property
    def lens(self) -> Lens:
        if isinstance(self._lens, str):
            raise InputError(self._lens)
        return self._lens


class Locator:
    """It knows no target. What it cannot answer raises an `InputError` that gives the cause.

    The topics' names are only for those causes.
    """

    def __init__(
        self,
        info_topic: str = "camera_info",
        depth_topic: str = "depth",
        depth_info_topic: str = "depth_camera_info",
    ) -> None:
        self.colour, self.depth = Calibration(info_topic), Calibration(depth_info_topic)
        self.transforms = TransformTree()
        self.needs_transforms = False
        """Whether depth has come in another frame than the image's."""
        self._depth_topic = depth_topic
        self._depths: deque[_Depth] = deque(maxlen=MAX_DEPTHS)
        self._registered: tuple[_Depth, RegisteredDepth] | None = None

    @property
    def has_depth(self) -> bool:
        return bool(self._depths)

    def add_depth(self, message: Any, stamp: int, received: float) -> None:
        """Takes the fields of an Image, and when it came on the steady clock."""
        depths = self._depths
        depths.append(_Depth(message, stamp, received))
        while len(depths) > 1 and (
            received - depths[0].received > WAIT_SECONDS
            or len(depths) * len(message.data) > MAX_BYTES
        ):
            depths.popleft()

    def ray(self, box: Box, capture: Capture) -> np.ndarray:
        """The unit vector to the box's centre, in the image's optical frame."""
        return self.colour.lens.ray(box, capture.bounds)

    def point(self, box: Box, capture: Capture, may_wait: bool = False) -> np.ndarray:
        """The place of what fills the box, in the image's optical frame.

        With `may_wait`, it raises `NotYetError` while depth nearer in time may still come.
        """
        ray = self.ray(box, capture)
        if ray[2] <= 0:
            raise InputError("the target is not in front of the camera")
        metres = self._measure(self._match(capture, may_wait), box, capture)
        if not (metres and metres < MAX_METRES):
            raise InputError(
                "depth has only holes on the target: it is too near, too far, dark or shiny, "
                "or out of the depth camera's view"
            )
        return np.asarray(ray * metres / ray[2])

    def _match(self, capture: Capture, may_wait: bool) -> _Depth:
        depths = list(self._depths)
        if not depths or capture.received - depths[-1].received > WAIT_SECONDS:
            raise NotYetError(f"no depth is coming on {self._depth_topic}")
        nearest = min(reversed(depths), key=lambda depth: abs(depth.seconds_after(capture)))
        lead = depths[-1].seconds_after(capture)
        if abs(nearest.seconds_after(capture)) > MATCH_SECONDS:
            cause = f"no depth is stamped within {MATCH_SECONDS:g} s of the image"
            fellow = min(depths, key=lambda depth: abs(depth.received - capture.received))
            if abs(offset := fellow.seconds_after(capture)) > WAIT_SECONDS:
                side = "behind" if offset < 0 else "ahead of"
                cause = (
                    f"depth's stamps are {abs(offset):.0f} s {side} the image's: "
                    "it has another clock, or one of them comes too late"
                )
            raise (NotYetError if lead < 0 else InputError)(cause)
        if may_wait and lead < 0:
            period = np.median(list(map(_Depth.seconds_after, depths[1:], depths)) or [0])
            if lead < -abs(period) / 2:
                raise NotYetError("the image's own depth has yet to come")
        return nearest

    def _measure(self, depth: _Depth, box: Box, capture: Capture) -> float | None:
        message, image = depth.message, capture.bounds
        unit = METRES_A_UNIT.get(message.encoding.lower())
        if unit is None:
            raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r:.40}")
        pixels, image_frame = raw_pixels(message), frame_name(capture.message.header.frame_id)
        frame = frame_name(message.header.frame_id) or image_frame
        if self._is_aligned(frame, image_frame or frame):
            fx, fy = message.width / image.w, message.height / image.h
            if abs(fx / fy - 1) > 0.02:
                raise InputError(
                    f"depth is {message.width}x{message.height}, so not aligned to the image"
                )
            value = target_depth(pixels, box.rescaled(fx, fy))
            return value and value * unit
        if not (self._registered and self._registered[0] is depth):
            self._registered = depth, self._register(depth, pixels, unit, frame, image_frame)
        return target_depth(*self._registered[1].around(box, image, self.colour.lens))

    def _is_aligned(self, frame: str, image_frame: str) -> bool:
        """In the image's frame, and with no calibration of its own that shows another view."""
        if frame != image_frame:
            return False
        if not self.depth.is_usable or self.depth.topic == self.colour.topic:
            return True
        if self.depth.frame != frame:
            return True
        return np.allclose(_field(self.depth.lens), _field(self.colour.lens), atol=0.01)

    def _register(
        self, depth: _Depth, pixels: np.ndarray, unit: float, frame: str, image_frame: str
    ) -> RegisteredDepth:
        self.needs_transforms |= frame != image_frame
        try:
            if self.depth.frame != frame:
                raise NotYetError(f"{self.depth.topic} has no calibration for that frame")
            to_colour = self.transforms.find(image_frame or frame, frame, depth.stamp)
            return RegisteredDepth(pixels, unit, self.depth.lens, to_colour)
        except InputError as error:
            cause = f"depth in the frame {frame} is not aligned to the image, and {error}"
            raise type(error)(cause) from None


def _field(lens: Lens) -> np.ndarray:
    """The view's first and last corner on the ideal image plane."""
    corners = np.array(lens.view.corners()[::2]) - 0.5
    return np.asarray((corners - lens.matrix[:2, 2]) / np.diag(lens.matrix)[:2])
