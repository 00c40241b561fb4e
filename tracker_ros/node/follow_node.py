"""The `follow` node: goes after the target, and stands still unless fresh data says otherwise."""

from __future__ import annotations

import logging
import sys
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from tracker_ros.errors import InputError
from tracker_ros.node.base_driver import BaseDriver
from tracker_ros.node.follow_inputs import FollowInputs
from tracker_ros.node.follow_settings import AT_START, PARAMETERS
from tracker_ros.node.nav2_driver import Nav2Driver
from tracker_ros.node.parameters import declare, usage
from tracker_ros.node.plumbing import steady_timer
from tracker_ros.node.process import run_node

log = logging.getLogger(__name__)
SUMMARY = "Turns towards a tracker's target on `cmd_vel`, follows it at a distance, or drives Nav2."


class FollowNode(Node):
    def __init__(self) -> None:
        super().__init__("follow")
        # Kilted destroys even a node whose constructor has failed.
        self._cleanup = ExitStack()
        self._settings = settings = declare(self, PARAMETERS, self._on_parameters)
        inputs = FollowInputs(self, settings, self._stop)
        self._driver = (
            Nav2Driver(self, settings["behavior_tree"], inputs, self._on_cancelled)
            if settings["nav2"]
            else BaseDriver(self, settings, inputs)
        )
        self._cleanup.callback(self._driver.close)
        self._cleanup.callback(inputs.close)
        self.create_service(SetBool, "~/enable", self._on_enable)
        steady_timer(self, 0.02, self._driver.watch)

    def destroy_node(self) -> None:
        self._cleanup.close()
        super().destroy_node()

    def _stop(self) -> None:
        self._driver.stop()

    def _on_parameters(self, changes: dict[str, Any]) -> None:
        for name in changes.keys() & AT_START.keys():
            if changes[name] != self._settings[name]:
                raise InputError(f"{name} can only be set at start")
        if changes.get("enabled") is False:
            self._stop()

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        (result,) = self.set_parameters([Parameter("enabled", value=request.data)])
        response.success, response.message = result.successful, result.reason
        return response

    def _on_cancelled(self) -> None:
        log.warning("someone has cancelled Nav2's goal, so following is off until it is enabled")
        self.set_parameters([Parameter("enabled", value=False)])


def main() -> int:
    return run_node(FollowNode, usage("follow_node", SUMMARY, PARAMETERS))


if __name__ == "__main__":
    sys.exit(main())
