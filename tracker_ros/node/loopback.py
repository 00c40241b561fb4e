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

ROOMY_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors><transport_descriptor>
    <transport_id>roomy</transport_id><type>SHM</type><segment_size>33554432</segment_size>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="camera" is_default_profile="true"><rtps>
    <userTransports><transport_id>roomy</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
  </rtps></participant>
</profiles>"""


def make_room_for_images(folder: Path) -> None:
    """For a camera's process, before its first node: Fast DDS's stock 512 kB loses large frames."""
    (folder / "camera.xml").write_text(ROOMY_PROFILE)
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(folder / "camera.xml")


def confine_to_loopback(folder: Path) -> None:
    """Call it before `rclpy.init`. Child processes inherit it. Logs go to `folder`."""
    for name in OUTWARD_SETTINGS:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(1 + secrets.randbelow(101))
    os.environ["ROS_LOG_DIR"] = str(folder)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
