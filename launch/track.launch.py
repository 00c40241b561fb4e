"""Starts the tracker node, and RViz if asked."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

SHARE = FindPackageShare("tracker_ros")
TOPICS = {
    "image": ("/camera/image_raw", "The camera's image topic, without /compressed."),
    "camera_info": ("", "The camera's calibration; by default, beside the image topic."),
    "depth": ("", "Depth aligned to the image, for target_point."),
}
PARAMETERS = {
    "tracker": (str, "The method: recrn, cacf, siamfc, cfnet, cttrack or sam2."),
    "model": (str, "A model folder to use instead of the shipped one."),
    "redetector": (str, "A trained re-detector's folder, to propose places to the search."),
    "backend": (str, "auto, tensorrt or cpu."),
    "threads": (int, "Threads for the CPU back end."),
    "image_transport": (str, "raw or compressed."),
    "reliability": (str, "Of the image subscription: auto, reliable or best_effort."),
    "init_box": (str, "[x, y, w, h] on the first image."),
    "lost_threshold": (float, "The score below which the target is lost."),
    "lost_timeout": (float, "Seconds to search for a lost target; 0 is for ever."),
    "reacquire": (str, "Where a lost target may be taken up again: anywhere, nearby or never."),
    "autostart": (bool, "false waits for a lifecycle manager."),
    "use_sim_time": (bool, "Follow /clock."),
}


def tracker_node(context):
    given = context.launch_configurations
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in PARAMETERS.items()
        if given[name]
    }
    topics = [(name, given[f"{name}_topic"]) for name in TOPICS]
    return [
        Node(
            package="tracker_ros",
            executable="tracker_node",
            name="tracker",
            namespace=given["namespace"],
            parameters=[given["params_file"], overrides],
            remappings=[(name, topic) for name, topic in topics if topic],
            output="screen",
        )
    ]


def generate_launch_description():
    arguments = {
        **{f"{name}_topic": details for name, details in TOPICS.items()},
        **{name: ("", f"{text} Overrides params_file.") for name, (_, text) in PARAMETERS.items()},
        "params_file": (PathJoinSubstitution([SHARE, "config", "tracker.yaml"]), "Parameters."),
        "namespace": ("", "For the node and its topics; give each tracker its own."),
        "rviz": ("false", "Also open RViz, ready for choosing the target."),
    }
    view = PythonLaunchDescriptionSource(PathJoinSubstitution([SHARE, "launch", "view.launch.py"]))
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in arguments.items()
            ),
            OpaqueFunction(function=tracker_node),
            IncludeLaunchDescription(view, condition=IfCondition(LaunchConfiguration("rviz"))),
        ]
    )
