"""Starts the follower, for a tracker in the same namespace."""

from tracker_ros.node.follow_settings import PARAMETERS
from tracker_ros.node.launching import describe, node_action, node_arguments


def start(values):
    topics = {"cmd_vel": values["cmd_vel_topic"]}
    return [node_action("follow_node", "follow", PARAMETERS, values, topics)]


def generate_launch_description():
    topic = {"cmd_vel_topic": ("", "The base's commands; by default, cmd_vel in the namespace.")}
    return describe(topic | node_arguments(PARAMETERS), start)
