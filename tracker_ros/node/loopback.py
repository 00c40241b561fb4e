"""Keeps a demo's or a test's DDS traffic on this machine, away from any robot."""

from __future__ import annotations

import os
import secrets
from pathlib import Path
from xml.etree import ElementTree

from tracker_ros.errors import TrackerError

OUTWARD_SETTINGS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
PROFILE = "config/fastdds_large_images.xml"
NAMESPACE = "http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"


def use_large_image_profile(folder: Path) -> None:
    """For a camera's process, before its first node: Fast DDS's stock 512 kB loses large frames.

    It is the shipped profile without UDP, which would reach the network, and with half the
    segment, which would fill a default Docker container's shared memory.
    """
    ElementTree.register_namespace("", NAMESPACE)
    profile = ElementTree.parse(_shipped_profile())
    udp = profile.findtext(".//{*}transport_descriptor[{*}type='UDPv4']/{*}transport_id")
    for transports in profile.findall(".//{*}userTransports"):
        transports[:] = [transport for transport in transports if transport.text != udp]
    for size in profile.findall(".//{*}segment_size"):
        size.text = str(int(size.text or 0) // 2)
    profile.write(folder / "camera.xml")
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(folder / "camera.xml")


def _shipped_profile() -> Path:
    """Beside the package in a checkout; under the prefix where pip or colcon installed it."""
    for parent in Path(__file__).resolve().parents:
        for path in (parent / PROFILE, parent / "share/tracker_ros" / PROFILE):
            if path.is_file():
                return path
    raise TrackerError(f"{PROFILE} was not installed with the package; install it again")


def confine_to_loopback(folder: Path) -> None:
    """Call it before `rclpy.init`. Child processes inherit it. Logs go to `folder`."""
    for name in OUTWARD_SETTINGS:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(1 + secrets.randbelow(101))
    os.environ["ROS_LOG_DIR"] = str(folder)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
