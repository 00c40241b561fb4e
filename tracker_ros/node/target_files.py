"""The services `~/save_target` and `~/load_target`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import rclpy.task
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

from tracker_ros import InputError
from tracker_ros.pipeline.stream import Pipeline


class TargetFiles:
    """The tracker's thread does the work, and images keep coming in while a service waits."""

    def __init__(
        self,
        node: Node,
        pipeline: Pipeline,
        settings: Mapping[str, Any],
        is_active: Callable[[], bool],
    ) -> None:
        self._node, self._pipeline = node, pipeline
        self._settings, self._is_active = settings, is_active
        group = ReentrantCallbackGroup()
        node.create_service(Trigger, "~/save_target", self._save, callback_group=group)
        node.create_service(Trigger, "~/load_target", self._load, callback_group=group)

    async def _save(self, _request: Any, _response: Any) -> Trigger.Response:
        return await self._answer(self._pipeline.save, "saved target {} to {}")

    async def _load(self, _request: Any, _response: Any) -> Trigger.Response:
        return await self._answer(self._pipeline.load, "loaded target {} from {}")

    async def _answer(self, begin: Callable[[Path], Future[int]], text: str) -> Trigger.Response:
        path, executor = self._settings["target_file"], self._node.executor
        if not path:
            return Trigger.Response(message="set the parameter target_file first")
        if not self._is_active():
            return Trigger.Response(message="the node is not active")
        job, finished = begin(Path(path)), rclpy.task.Future(executor=executor)
        job.add_done_callback(lambda _: (finished.set_result(None), executor.wake()))
        await finished
        try:
            return Trigger.Response(success=True, message=text.format(job.result(), path))
        except InputError as error:
            return Trigger.Response(message=str(error))
