"""Lets an operator draw the box on a still in stock RViz. It is an interactive marker server."""

from __future__ import annotations

import math
from collections.abc import Callable

from geometry_msgs.msg import Point, PointStamped, PolygonStamped
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerFeedback,
    InteractiveMarkerUpdate,
)
from visualization_msgs.srv import GetInteractiveMarkers

from tracker_ros import Box
from tracker_ros.camera.encodings import Decoder
from tracker_ros.media.drawing import shrunk
from tracker_ros.node import still_markers
from tracker_ros.node.corners import Corners
from tracker_ros.node.plumbing import box_message
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.inputs import STILL_TOPIC
from tracker_ros.pipeline.messages import nanoseconds

NAMESPACE = "target_selection"
STILL_SIDE = 960
CLICK_METRES = 0.03
"""A release this close to its press is a click, not a drag."""


class StillSelector:
    """`hold` keeps the still's image under a stamp, for the box that comes later."""

    def __init__(self, node: Node, hold: Callable[[int, Capture], None]) -> None:
        self._node, self._hold = node, hold
        self._boxes = node.create_publisher(PolygonStamped, "init_box", 10)
        self._points = node.create_publisher(PointStamped, "init_point", 10)
        self._stills = node.create_publisher(Header, STILL_TOPIC, 10)
        self._updates = node.create_publisher(InteractiveMarkerUpdate, f"{NAMESPACE}/update", 100)
        node.create_subscription(
            InteractiveMarkerFeedback, f"{NAMESPACE}/feedback", self._on_feedback, 100
        )
        node.create_subscription(PointStamped, "clicked_point", self._on_clicked_point, 10)
        node.create_service(
            GetInteractiveMarkers, f"{NAMESPACE}/get_interactive_markers", self._on_connect
        )
        self._markers = {name: still_markers.button_marker(name) for name in still_markers.BUTTONS}
        self._sequence = 0
        self._wants_still = self._is_one_click = False
        self._header = Header()
        self._plane: still_markers.StillPlane | None = None
        self._press: InteractiveMarkerFeedback | None = None
        self._corners = Corners()

    def offer(self, capture: Capture) -> None:
        """Takes this image as the still, if one was asked for. RViz leaks every texture it gets."""
        if not self._wants_still:
            return
        picture = shrunk(Decoder().decode(capture.message, capture.time), STILL_SIDE)
        self._wants_still, self._press, self._corners = False, None, Corners()
        self._plane = still_markers.StillPlane(capture.bounds)
        self._header = Header(
            frame_id=capture.message.header.frame_id, stamp=capture.message.header.stamp
        )
        if (
            not capture.stamp
        ):  # A zero stamp would mean the newest image, so the still gets its own.
            self._header.stamp = type(self._header.stamp)(nanosec=self._sequence + 1)
        self._hold(nanoseconds(self._header.stamp), capture)
        self._stills.publish(self._header)  # So that a replay keeps this image too.
        self._update(still_markers.still_marker(self._plane, picture))

    def _on_connect(
        self, _request: GetInteractiveMarkers.Request, response: GetInteractiveMarkers.Response
    ) -> GetInteractiveMarkers.Response:
        self._wants_still = True
        response.sequence_number, response.markers = self._sequence, list(self._markers.values())
        return response

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        event, name = feedback.event_type, feedback.marker_name
        if event == feedback.BUTTON_CLICK and name == "refresh":
            self._wants_still = True
        elif event == feedback.BUTTON_CLICK and name == "stop":
            self._corners = Corners()
            self._send(Header(), None)
        elif event == feedback.BUTTON_CLICK and name == "mode":
            self._is_one_click, self._corners = not self._is_one_click, Corners()
            text = "One click" if self._is_one_click else None
            self._update(still_markers.button_marker(name, text))
        elif event == feedback.MOUSE_DOWN and name == "still":
            is_on_still = feedback.mouse_point_valid and self._shows(feedback.mouse_point)
            self._press = feedback if is_on_still else None
        elif event == feedback.MOUSE_UP and name == "still":
            press, self._press = self._press, None
            if press and feedback.mouse_point_valid and self._plane:
                start, end = press.mouse_point, feedback.mouse_point
                if math.hypot(end.x - start.x, end.y - start.y) < CLICK_METRES:
                    self._click(self._plane.to_pixel(end))
                else:
                    self._corners = Corners()
                    self._send(self._header, Box.bounding(map(self._plane.to_pixel, (start, end))))

    def _on_clicked_point(self, message: PointStamped) -> None:
        # Other tools use Publish Point too, in the robot's own frames.
        if (
            self._plane
            and message.header.frame_id == still_markers.FRAME
            and self._shows(message.point)
        ):
            self._click(self._plane.to_pixel(message.point))

    def _shows(self, point: Point) -> bool:
        if not self._plane:
            return False
        x, y = self._plane.to_pixel(point)
        return 0 <= x <= self._plane.image.w and 0 <= y <= self._plane.image.h

    def _click(self, pixel: tuple[float, float]) -> None:
        assert self._plane
        if self._is_one_click:
            point = Point(x=float(pixel[0]), y=float(pixel[1]))
            self._points.publish(PointStamped(header=self._header, point=point))
        elif box := self._corners.click(pixel):
            self._send(self._header, box)
        else:
            self._update(still_markers.corner_marker(self._plane, pixel))

    def _send(self, header: Header, box: Box | None) -> None:
        self._boxes.publish(box_message(header, box))
        self._update(None)

    def _update(self, marker: InteractiveMarker | None) -> None:
        """Shows `marker`, and removes the mark of a corner that no longer waits."""
        self._sequence += 1
        update = InteractiveMarkerUpdate(
            server_id=self._node.get_fully_qualified_name(),
            seq_num=self._sequence,
            type=InteractiveMarkerUpdate.UPDATE,
        )
        if marker:
            self._markers[marker.name], update.markers = marker, [marker]
        if not self._corners.first and self._markers.pop("corner", None):
            update.erases = ["corner"]
        self._updates.publish(update)
