"""Keeps one goal with a navigator for as long as there is a target, and never longer."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

log = logging.getLogger(__name__)
RETRY_SECONDS = 1.0
ANSWER_SECONDS = 3.0
CANCELED = 5
"""In action_msgs/GoalStatus."""


@dataclass(eq=False)
class _Goal:
    sent_at: float
    handle: Any = None


class GoalKeeper:
    """Nav2 drives on to the last place it heard of, so only a cancellation stops it.

    Args:
        client: An rclpy ActionClient.
        on_cancelled: Called when someone else cancels the goal.
    """

    def __init__(self, client: Any, on_cancelled: Callable[[], None]) -> None:
        self.unanswered = 0
        """Requests that are still under way."""
        self._client, self._on_cancelled = client, on_cancelled
        self._goal: _Goal | None = None
        self._retry_at = 0.0

    def keep(self, message: Any, now: float) -> bool:
        """Sends this goal unless one is running. False if there is no server."""
        is_served, goal = bool(self._client.server_is_ready()), self._goal
        if goal and not (is_served and (goal.handle or now - goal.sent_at < ANSWER_SECONDS)):
            self.cancel()
        if is_served and not self._goal and now >= self._retry_at:
            self._goal, self._retry_at = _Goal(now), now + RETRY_SECONDS
            self._ask(self._client.send_goal_async(message), partial(self._on_answer, self._goal))
        return is_served

    def cancel(self) -> None:
        goal, self._goal = self._goal, None
        if goal and goal.handle:
            self._ask(goal.handle.cancel_goal_async(), _on_cancel_answer)

    def _ask(self, future: Any, on_answer: Callable[[Any], None]) -> None:
        def on_done(done: Any) -> None:
            on_answer(done.result())
            self.unanswered -= 1

        self.unanswered += 1
        future.add_done_callback(on_done)

    def _on_answer(self, goal: _Goal, handle: Any) -> None:
        if not handle.accepted:
            log.warning("Nav2 has rejected the goal; is it active?")
            if goal is self._goal:
                self._goal = None
        elif goal is self._goal:
            goal.handle = handle
            handle.get_result_async().add_done_callback(partial(self._on_result, goal))
        else:  # The target was lost while the goal was on its way.
            self._ask(handle.cancel_goal_async(), _on_cancel_answer)

    def _on_result(self, goal: _Goal, future: Any) -> None:
        if goal is self._goal:
            self._goal = None
            if future.result().status == CANCELED:
                self._on_cancelled()


def _on_cancel_answer(answer: Any) -> None:
    if not answer.goals_canceling:
        log.warning("Nav2 did not cancel the goal (code %d); it may be over", answer.return_code)
