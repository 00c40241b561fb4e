"""A goal's life, against a scripted action client."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from action_msgs.msg import GoalStatus

from tracker_ros.steering.goal import GoalKeeper


class Request:
    def __init__(self):
        self.answer, self.result, self.cancellation = Future(), Future(), None

    def reply(self, accepted=True):
        self.accepted = accepted
        self.answer.set_result(self)

    def end(self, status):
        self.result.set_result(SimpleNamespace(status=status))

    def get_result_async(self):
        return self.result

    def cancel_goal_async(self):
        self.cancellation = Future()
        return self.cancellation


class Navigator:
    def __init__(self):
        self.is_up, self.requests, self.interventions = True, [], []
        self.keeper = GoalKeeper(self, lambda: self.interventions.append("cancelled"))

    def server_is_ready(self):
        return self.is_up

    def send_goal_async(self, _message):
        self.requests.append(Request())
        return self.requests[-1].answer

    def keep(self, *times):
        for now in times:
            self.keeper.keep("goal", now)
        return len(self.requests)


@pytest.mark.parametrize("is_accepted_first", [True, False])
def test_a_loss_cancels_the_goal_even_if_it_is_still_on_its_way(is_accepted_first):
    nav = Navigator()
    assert nav.keep(0, 1, 2) == 1
    (request,) = nav.requests
    for step in (request.reply, nav.keeper.cancel)[:: 1 if is_accepted_first else -1]:
        step()
    assert nav.keeper.unanswered == 1
    request.cancellation.set_result(SimpleNamespace(goals_canceling=[request]))
    request.end(GoalStatus.STATUS_CANCELED)
    assert (nav.keeper.unanswered, nav.interventions, nav.keep(2.1)) == (0, [], 2)


def test_a_goal_that_is_refused_aborted_unanswered_or_orphaned_is_sent_again():
    nav = Navigator()
    nav.keep(0)
    nav.requests[0].reply(accepted=False)
    assert (nav.keep(0.5), nav.keep(1)) == (1, 2)
    nav.requests[1].reply()
    assert nav.keep(9) == 2
    nav.requests[1].end(GoalStatus.STATUS_ABORTED)
    assert (nav.keep(10, 12), nav.keep(14)) == (3, 4)
    nav.requests[3].reply()
    nav.is_up = False
    assert not nav.keeper.keep("goal", 20)
    nav.is_up = True
    assert (nav.keep(21), nav.interventions) == (5, [])


def test_an_operators_cancellation_is_passed_on():
    nav = Navigator()
    nav.keep(0)
    nav.requests[0].reply()
    nav.requests[0].end(GoalStatus.STATUS_CANCELED)
    assert nav.interventions == ["cancelled"]
