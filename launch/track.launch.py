"""Starts the tracker node, and RViz if asked."""

from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource

from tracker_ros.node.launching import describe, node_action, node_arguments
from tracker_ros.node.settings import PARAMETERS

SHARE = get_package_share_path("tracker_ros")
TOPICS = {
    "image": ("/camera/image_raw", "The camera's image topic, without /compressed."),
    "camera_info": ("", "The camera's calibration; by default, beside the image topic."),
    "depth": ("", "Depth, for target_point."),
    "depth_camera_info": ("", "For depth that is not aligned; by default, beside the depth topic."),
    "detections": ("", "A detector's boxes."),
}


def start(values):
    topics = {name: values[f"{name}_topic"] for name in TOPICS}
    return [
        node_action("tracker_node", "tracker", PARAMETERS, values, topics),
        IncludeLaunchDescription(
            PythonLaunchDescriptionSource(str(SHARE / "launch" / "view.launch.py")),
            launch_arguments=[("namespace", values["namespace"])],
            condition=IfCondition(values["rviz"]),
        ),
    ]


def generate_launch_description():
    arguments = {
        **{f"{name}_topic": details for name, details in TOPICS.items()},
        **node_arguments(PARAMETERS, str(SHARE / "config" / "tracker.yaml")),
        "rviz": ("false", "Also open RViz, ready for choosing the target."),
    }
    return describe(arguments, start)
