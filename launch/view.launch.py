"""Opens RViz to watch a tracker and choose its target, on the robot or on another machine."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description():
    config = PathJoinSubstitution([FindPackageShare("tracker_ros"), "config", "tracker.rviz"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="", description="The tracker's."),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["-d", config],
            ),
        ]
    )
