import threading
from copy import deepcopy
from types import SimpleNamespace

import pytest
from drawn import START, compress, encode, scene
from hypothesis import given
from hypothesis import strategies as st
from playback import Playback

from tracker_ros import Box, InputError
from tracker_ros.pipeline.outputs import Answer, BadImage, Event, Overview
from tracker_ros.pipeline.requests import MOST_WAITING

OTHER = Box(300, 40, 50, 50)
FUTURE = 10**12
PNG = compress(scene(), ".png")
UNDECODABLE = SimpleNamespace(format="png", data=PNG.data[:9000])


def raising(error):
    def meanwhile():
        raise error

    return meanwhile


def test_the_newest_image_is_taken_and_the_settings_are_current():
    play = Playback().begin()
    newest = [play.send() for _ in range(4)][-1]
    play.settings |= {"lost_timeout": 5.0, "reacquire": "nearby"}
    assert [play.step(), play.step()] == [True, False]
    assert (play.answers[-1].capture, play.tracker.lost_timeout) == (newest, 5.0)
    assert play.tracker.reacquire == "nearby"


def test_the_trackers_state_decides_about_a_loss_and_not_its_box():
    play = Playback().begin()
    play.tracker.boxes[1] = None
    play.send()
    play.step()
    assert play.answers[-1].result.box is None
    assert (play.story, play.pipeline.status.state) == (["initialized"], "tracking")


def test_a_silent_camera_withdraws_the_box_once_and_the_tracker_is_told():
    play = Playback().begin()
    play.wait(0.99)
    assert (play.story, play.pipeline.seconds_silent) == (["initialized"], 0)
    for _ in range(3):
        play.wait(1)
    assert play.pipeline.seconds_silent == pytest.approx(3.99)
    first, withdrawal = play.answers
    assert (withdrawal.capture, withdrawal.result.box) == (first.capture, None)
    states = []
    play.meanwhile = lambda: states.append(play.tracker.target(1).state)
    play.send()
    play.step()
    assert states == ["lost"]
    assert play.story == ["initialized", "lost: the camera is silent", "redetected"]
    assert play.events[-1].details["seconds_lost"] == pytest.approx(4.09)


@pytest.mark.parametrize("buffers", [1, 3])
def test_a_frozen_camera_is_lost_once_until_it_thaws(buffers):
    play = Playback().begin()
    last = [play.send(encode(scene(START.shifted(n, 0)))) for n in range(3)][-buffers:]
    play.step()
    count = len(play.answers)
    for capture in last * 30:
        play.wait(0.1)
        with pytest.raises(InputError, match="repeats an image"):
            play.pipeline.add_image(deepcopy(capture.message), capture.stamp)
        assert not play.step()
    assert [answer.result.box for answer in play.answers[count:]] == [None]
    play.send()
    play.step()
    assert play.story == ["initialized", "lost: the camera is frozen", "redetected"]


@pytest.mark.parametrize(
    ("stamp", "tick", "noise"), [(0, 0, 0), (FUTURE, 10**8, 0), (FUTURE, 0, 1)]
)
def test_a_still_scene_from_a_live_camera_is_tracked(stamp, tick, noise):
    play, image = Playback().begin(), scene(START, size=(200, 240))
    for index in range(30):
        play.wait(0.1)
        image[-1, -1] = noise * index
        play.pipeline.add_image(encode(image), stamp + tick * index)
        assert play.step()
    assert play.story == ["initialized"]


def test_a_stuck_trackers_late_answer_is_dropped():
    play = Playback().begin()
    late = play.send()
    play.meanwhile = lambda: [play.send() for _ in range(12)]
    play.step()
    assert play.story == ["initialized", "lost: the tracker is stuck"]
    assert late not in [answer.capture for answer in play.answers]


def test_a_box_on_a_stale_image_is_not_given_out():
    play = Playback()
    play.send()
    play.wait(5)
    play.pipeline.submit(START)
    play.step()
    assert play.story == ["initialized", "lost: the newest image is too old"]
    assert [answer.result.box for answer in play.answers] == [None]


def test_one_box_too_many_is_rejected():
    play = Playback()
    for _ in range(MOST_WAITING + 1):
        play.pipeline.submit(START, FUTURE)
    assert play.story == ["rejected: 16 newer boxes are waiting"]


def test_a_flood_of_boxes_spares_the_one_that_is_starting():
    play = Playback()
    play.meanwhile = lambda: [play.pipeline.submit(OTHER, FUTURE) for _ in range(MOST_WAITING + 1)]
    assert play.begin().story == ["rejected: 16 newer boxes are waiting", "initialized"]


def test_a_box_that_the_tracker_refuses_leaves_the_target_and_the_older_box():
    play = Playback().begin()
    play.pipeline.submit(OTHER)
    play.pipeline.submit(OTHER.shifted(0, 100))
    play.meanwhile = raising(InputError("nothing there"))
    play.step()
    assert (play.story[1:], play.pipeline.status.state) == (["rejected: nothing there"], "tracking")
    play.meanwhile = lambda: None
    play.step()
    assert (play.answers[-1].result.box, play.answers[-1].target_id) == (OTHER, 2)


@pytest.mark.parametrize("is_starting", [True, False])
def test_nothing_follows_a_stop_that_comes_while_the_tracker_works(is_starting):
    play = Playback().begin()
    play.send()
    if is_starting:
        play.step()
        play.pipeline.submit(OTHER)
    play.meanwhile = lambda: play.pipeline.stop("enough")
    play.step()
    cancelled = ["rejected: a stop came before it started: enough"] * is_starting
    assert play.story == ["initialized", *cancelled, "stopped: enough"]
    assert play.outputs[-2:] == [play.events[-1], Overview(play.answers[-1].capture, {})]
    play.send()
    assert not play.step()


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_box_on_an_undecodable_image_takes_another_unless_it_names_that_one(is_stamped):
    play = Playback()
    good, bad = play.send(), play.send(UNDECODABLE)
    play.pipeline.submit(START, bad.stamp * is_stamped)
    while play.step():
        pass
    assert play.outputs[0] == BadImage("the compressed image is damaged or cut off")
    (event,) = play.events
    assert (event.name, event.capture) == ("rejected" if is_stamped else "initialized", good)


def test_a_failure_loses_the_target_and_a_failed_start_keeps_it():
    play = Playback().begin()
    play.meanwhile = raising(RuntimeError("fire"))
    play.send()
    play.step()
    play.pipeline.submit(OTHER)
    play.step()
    reason = play.pipeline.failure
    assert "fire" in reason
    assert play.story[1:] == [f"{name}: {reason}" for name in ("lost", "rejected")]
    assert play.pipeline.status.states == {1: "lost"}


def test_images_are_taken_while_the_tracker_works():
    play, taken = Playback().begin(), []

    def meanwhile():
        camera = threading.Thread(target=lambda: taken.append(play.send()), daemon=True)
        camera.start()
        camera.join(30)
        assert taken

    play.send()
    play.meanwhile = meanwhile
    play.step()
    assert (len(taken), play.pipeline.failure) == (1, None)


ACTIONS = {
    "image": lambda play: play.send(),
    "bad image": lambda play: play.send(UNDECODABLE),
    "silence": lambda play: play.wait(1.5),
    "box": lambda play: play.pipeline.submit(START),
    "box, other": lambda play: play.pipeline.submit(OTHER),
    "box, old": lambda play: play.pipeline.submit(START, round((99.7 + play.now) * 1e9)),
    "box, early": lambda play: play.pipeline.submit(START, round((100.2 + play.now) * 1e9)),
    "box, outside": lambda play: play.pipeline.submit(Box(900, 0, 9, 9)),
    "stop": lambda play: play.pipeline.stop("enough"),
    "hide or show": lambda play: setattr(play.tracker, "is_visible", not play.tracker.is_visible),
}
MAY_FOLLOW = {
    "idle": {"initialized"},
    "tracking": {"initialized", "lost", "stopped"},
    "lost": {"initialized", "redetected", "stopped"},
}
SOME_ACTIONS = st.lists(st.sampled_from(list(ACTIONS)), max_size=6)


@given(st.lists(st.tuples(SOME_ACTIONS, SOME_ACTIONS), min_size=5, max_size=25))
def test_every_box_is_answered_once_and_events_agree_with_boxes(script):
    play = Playback()
    done = play.perform(script, ACTIONS)
    assert play.pipeline.failure is None
    replies = [event for event in play.events if event.name in ("initialized", "rejected")]
    assert len(replies) == sum(name.startswith("box") for name in done)

    state = "idle"
    for output, following in zip(play.outputs, [*play.outputs[1:], None], strict=False):
        if isinstance(output, Event) and output.name != "rejected":
            assert output.name in MAY_FOLLOW[state]
            state = output.state
        elif isinstance(output, Answer):
            changes = isinstance(following, Event) and following.name not in (
                "initialized",
                "rejected",
            )
            assert bool(output.result.box) == (
                (following.state if changes else state) == "tracking"
            )
    assert state == "idle"
