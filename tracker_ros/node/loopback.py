"""Keeps a demo's or a test's DDS traffic on this machine, away from any robot."""

from __future__ import annotations

import os
import secrets
from pathlib import Path

OUTWARD_SETTINGS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


def confine_to_loopback(log_folder: Path) -> None:
    """Call it before `rclpy.init`. Child processes inherit it."""
    for name in OUTWARD_SETTINGS:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(1 + secrets.randbelow(101))
    os.environ["ROS_LOG_DIR"] = str(log_folder)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
