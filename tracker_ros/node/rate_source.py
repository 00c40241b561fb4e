"""Finds out whether `target_bearing_rate` is the target's own, by asking its publisher."""

from __future__ import annotations

import posixpath

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from tracker_ros.node.plumbing import steady_timer


class RateSource:
    """A tracker with no `fixed_frame` includes the camera's turn in the rate. Fed forward, that
    would only work against the last command, late enough to make the robot shake.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self.is_absolute = False
        self._node, self._topic = node, node.resolve_topic_name(topic)
        self._clients: dict[str, Client] = {}
        self._question: tuple[Client, Future] | None = None
        steady_timer(node, 0.5, self._ask)

    def _ask(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if not publishers:
            self.is_absolute = False
            return
        name = posixpath.join(publishers[0].node_namespace, publishers[0].node_name)
        if not name.startswith("/"):  # Discovery does not know the node yet.
            return
        if name not in self._clients:
            self._clients[name] = self._node.create_client(GetParameters, f"{name}/get_parameters")
        if self._question and not self._question[1].done():
            Client.remove_pending_request(*self._question)
        client, self._question = self._clients[name], None
        if client.service_is_ready():
            self._question = client, client.call_async(GetParameters.Request(names=["fixed_frame"]))
            self._question[1].add_done_callback(self._on_answer)

    def _on_answer(self, future: Future) -> None:
        self.is_absolute = not any(
            value.type == ParameterType.PARAMETER_STRING and not value.string_value
            for value in future.result().values
        )
