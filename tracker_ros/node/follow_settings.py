"""The follower's parameters."""

from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.node.parameters import Spec


def _auto_or_bool(value: Any) -> bool | str:
    choices: dict[str, bool | str] = {"auto": "auto", "true": True, "false": False}
    if (choice := choices.get(str(value).lower())) is None:
        raise InputError(f"stamped must be auto, true or false, not {value!r:.60}")
    return choice


AT_START = {
    "stamped": Spec(
        "auto", "true for TwistStamped, false for Twist; auto asks the base.", parse=_auto_or_bool
    ),
    "nav2": Spec(False, "Send goals to Nav2 instead of publishing cmd_vel."),
    "behavior_tree": Spec("", "For Nav2; empty for its follow_point.xml."),
}
ANY_TIME = {
    "enabled": Spec(True, "false stops the robot and leaves it to others."),
    "gain": Spec(2.0, "Turn rate for each radian off centre, in 1/s.", limits=(0, 20)),
    "feed_forward": Spec(
        1.0, "The share of the target's own turn rate that is added.", limits=(0, 1)
    ),
    "max_rate": Spec(1.0, "The fastest turn, in rad/s.", limits=(0, 10)),
    "tilt": Spec(False, "Also command angular.y, for a pan and tilt head."),
    "distance": Spec(0.0, "Metres to keep from the target; 0 only turns.", limits=(0, 100)),
    "distance_gain": Spec(1.5, "Speed for each metre too far, in 1/s.", limits=(0, 10)),
    "max_speed": Spec(1.5, "The fastest it drives, in m/s.", limits=(0, 30)),
    "max_acceleration": Spec(1.5, "In m/s². A stop is not held to it.", limits=(0.05, 30)),
    "timeout": Spec(0.3, "Seconds without fresh data until it stops.", limits=(0.05, 5)),
    "base_frame": Spec("base_link", "The frame_id of a TwistStamped."),
}
PARAMETERS = AT_START | ANY_TIME
