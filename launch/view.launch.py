"""Opens RViz to watch a tracker and choose its target, on the robot or on another machine."""

from ament_index_python import get_package_share_path
from launch_ros.actions import Node

from tracker_ros.node.launching import describe


def start(values):
    config = get_package_share_path("tracker_ros") / "config" / "tracker.rviz"
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=values["namespace"],
            arguments=["-d", str(config)],
        )
    ]


def generate_launch_description():
    return describe({"namespace": ("", "The tracker's.")}, start)
