"""The interactive markers that show a still in RViz's 3D view, with its buttons."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl, Marker, UVCoordinate

from tracker_ros import Box
from tracker_ros.node.plumbing import jpeg_message

FRAME = "tracker_still"
SIDE = 4.0
"""The still's longer side in RViz, in metres."""
QUAD = ((0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0))
"""Two triangles that face up, as shares of the image from its top left."""
BUTTONS = {
    "refresh": ("New still", -1.35, (0.15, 0.4, 0.8)),
    "mode": ("Two clicks", 0.0, (0.3, 0.3, 0.3)),
    "stop": ("Stop", 1.35, (0.75, 0.15, 0.15)),
}


@dataclass(frozen=True)
class StillPlane:
    """The still hangs from the x axis in the plane z = 0, upright when seen from above."""

    image: Box

    @property
    def _metres_a_pixel(self) -> float:
        return SIDE / max(self.image.w, self.image.h)

    def to_point(self, x: float, y: float, z: float = 0.0) -> Point:
        scale = self._metres_a_pixel
        return Point(x=(x - self.image.w / 2) * scale, y=-y * scale, z=z)

    def to_pixel(self, point: Point) -> tuple[float, float]:
        scale = self._metres_a_pixel
        return point.x / scale + self.image.w / 2, -point.y / scale


def still_marker(plane: StillPlane, bgr: np.ndarray) -> InteractiveMarker:
    picture = _shape(Marker.TRIANGLE_LIST, (1.0, 1.0, 1.0), (1.0, 1.0, 1.0))
    picture.points = [plane.to_point(u * plane.image.w, v * plane.image.h) for u, v in QUAD]
    picture.uv_coordinates = [UVCoordinate(u=float(u), v=float(v)) for u, v in QUAD]
    picture.texture_resource = "embedded://still.jpeg"
    picture.texture = jpeg_message(Header(), bgr)
    picture.texture.format = "jpeg"  # RViz takes it as the decoder's name.
    # A release beside the picture has a position only if it lands on something.
    backing = _shape(Marker.CUBE, (3 * SIDE, 3 * SIDE, 0.01), (0.12, 0.12, 0.12))
    backing.pose.position = Point(y=-SIDE / 2, z=-0.05)
    return _interactive("still", [picture, backing])


def corner_marker(plane: StillPlane, pixel: tuple[float, float]) -> InteractiveMarker:
    dot = _shape(Marker.SPHERE, (0.05, 0.05, 0.05), (1.0, 0.85, 0.0))
    dot.pose.position = plane.to_point(*pixel, z=0.02)
    return _interactive("corner", [dot], InteractiveMarkerControl.NONE)


def button_marker(name: str, text: str | None = None) -> InteractiveMarker:
    first_text, x, colour = BUTTONS[name]
    face = _shape(Marker.CUBE, (1.2, 0.3, 0.02), colour)
    label = _shape(Marker.TEXT_VIEW_FACING, (0.06, 0.0, 0.16), (1.0, 1.0, 1.0))
    face.pose.position, label.pose.position = Point(x=x, y=0.25), Point(x=x, y=0.25, z=0.1)
    label.text = text or first_text
    return _interactive(name, [face, label])


def _shape(kind: int, size: tuple[float, float, float], rgb: tuple[float, float, float]) -> Marker:
    scale = Vector3(x=size[0], y=size[1], z=size[2])
    return Marker(type=kind, scale=scale, color=ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0))


def _interactive(
    name: str, shapes: list[Marker], mode: int = InteractiveMarkerControl.BUTTON
) -> InteractiveMarker:
    control = InteractiveMarkerControl(
        name=name, interaction_mode=mode, always_visible=True, markers=shapes
    )
    # With a zero stamp, RViz reports the mouse in this frame whatever its fixed frame is.
    return InteractiveMarker(
        header=Header(frame_id=FRAME), name=name, scale=1.0, controls=[control]
    )
