"""Tells which of a bag's topics were the node's inputs."""

from __future__ import annotations

from collections.abc import Mapping

from tracker_ros.errors import InputError
from tracker_ros.pipeline.inputs import STILL_TOPIC

STARTS = {
    "init_box": "geometry_msgs/msg/PolygonStamped",
    "init_point": "geometry_msgs/msg/PointStamped",
    "init_detection": "vision_msgs/msg/Detection2D",
}
COMMANDS = STARTS | {
    "remove_target": "std_msgs/msg/String",
    "hold_frame": "std_msgs/msg/Header",
    STILL_TOPIC: "std_msgs/msg/Header",
}
DETECTIONS = "vision_msgs/msg/Detection2DArray", "yolo_msgs/msg/DetectionArray"


def command_topics(types: Mapping[str, str], namespace: str | None) -> dict[str, str]:
    """The role of each topic on which one node was told what to follow. `types` is by topic."""
    nodes: dict[str, dict[str, str]] = {}
    for topic, kind in types.items():
        for role, wanted in COMMANDS.items():
            if kind == wanted and f"/{topic}".endswith(f"/{role}"):
                nodes.setdefault(topic.removesuffix(role).strip("/"), {})[topic] = role
    started = [name for name, roles in nodes.items() if STARTS.keys() & roles.values()]
    chosen = (started or [*nodes][:1]) if namespace is None else [namespace.strip("/")]
    if len(chosen) > 1 or (chosen and chosen[0] not in nodes):
        names = ", ".join(f"/{name}" for name in sorted(nodes)) or "none"
        raise InputError(f"choose a tracker's topics with --namespace; the bag has: {names}")
    return nodes[chosen[0]] if chosen else {}


def detections_topic(types: Mapping[str, str], wanted: str | None) -> dict[str, str]:
    """It is usually remapped, so it is known by its type."""
    topics = [topic for topic, kind in types.items() if kind in DETECTIONS]
    if wanted is None:
        inputs = [topic for topic in topics if not topic.endswith("target_detections")]
        chosen = [topic for topic in inputs if f"/{topic}".endswith("/detections")] or inputs
    else:
        chosen = [topic for topic in topics if topic.lstrip("/") == wanted.lstrip("/")]
    if len(chosen) > 1 or (wanted and not chosen):
        names = ", ".join(sorted(topics)) or "none"
        raise InputError(f"choose the detector's topic with --detections; the bag has: {names}")
    return dict.fromkeys(chosen, "detections")
