"""Corrections, several targets, the primary one, and saved ones."""

from contextlib import closing
from itertools import pairwise

import pytest
from drawn import START, encode, scene, walk
from hypothesis import given
from hypothesis import strategies as st
from playback import Playback

from tracker_ros import Box, InputError, MultiTracker
from tracker_ros.pipeline.outputs import Answer

OTHER, THIRD = Box(300, 40, 50, 50), Box(300, 200, 50, 50)


@pytest.fixture
def tracker():
    with closing(MultiTracker("cacf", backend="cpu")) as tracker:
        yield tracker


def two_targets(**settings):
    play = Playback(max_targets=2, **settings).begin()
    play.pipeline.submit(OTHER)
    return play.run()


def said(play):
    """Each id and box on `target_box` for one more image."""
    count = len(play.answers)
    play.send()
    return [(answer.target_id, answer.result.box) for answer in play.run().answers[count:]]


@pytest.mark.parametrize("delay", [0, 3, 30], ids="{} frames late".format)
def test_a_stream_of_right_boxes_keeps_the_id_and_costs_no_frame(tracker, delay):
    play, boxes, captures = Playback(tracker), walk(40 + delay, dx=4), []
    for index, box in enumerate(boxes):
        captures.append(play.send(encode(scene(box)), 1 / 30))
        if index >= delay and index % 3 == 0:
            play.pipeline.submit(boxes[index - delay], captures[index - delay].stamp)
        play.run()
    assert [(event.name, event.target_id) for event in play.events] == [("initialized", 1)] * 14
    assert [answer.capture for answer in play.answers] == captures[delay:]
    assert play.answers[-1].result.box.overlap(boxes[-1]) > 0.8


def test_a_slow_tracker_compares_a_box_with_its_own_image(tracker):
    play, boxes = Playback(tracker), walk(25, dx=6)
    play.send(encode(scene(START)))
    play.pipeline.submit(START)
    play.run()
    for first in range(1, 25, 4):
        captures = [play.send(encode(scene(box)), 1 / 30) for box in boxes[first : first + 4]]
        play.pipeline.submit(boxes[first + 1], captures[1].stamp)
        play.step()
        assert play.answers[-1].capture is captures[1]
    assert [event.target_id for event in play.run().events] == [1] * 7


def test_a_correction_changes_the_box(tracker):
    play = Playback(tracker)
    for box in (START.grown(1.35), START):
        play.send(encode(scene(START)))
        play.pipeline.submit(box)
        play.run()
    play.send(encode(scene(START)))
    assert play.run().answers[-1].result.box.overlap(START) > 0.85
    assert play.events[-1].details.items() >= {**START._asdict(), "corrected": "true"}.items()


def test_a_box_on_something_else_replaces_the_only_target():
    play = Playback().begin()
    play.pipeline.submit(OTHER)
    assert said(play.run()) == [(2, OTHER)]
    assert (play.story, play.tracker.ids) == (["initialized"] * 2, [2])


def test_when_full_a_box_can_only_correct():
    play = two_targets()
    for box in (THIRD, OTHER.shifted(2, 0)):
        play.pipeline.submit(box)
        play.run()
    assert "2 targets already" in play.story[2]
    assert [event.target_id for event in play.events if event.name == "initialized"] == [1, 2, 2]


def test_two_boxes_on_one_new_object_make_one_target():
    play = Playback(max_targets=3)
    play.send()
    for box in (START, OTHER, START.shifted(1, 0)):
        play.pipeline.submit(box)
    assert list(play.run().pipeline.status.states) == [1, 2]


def test_the_primary_falls_silent_when_it_stops_until_the_user_names_another():
    play = two_targets()
    assert said(play) == [(1, START)]
    play.pipeline.remove(1)
    assert (play.answers[-1].result.box, play.story[-1]) == (None, "stopped: it was removed")
    play.pipeline.submit(THIRD)
    assert said(play) == []
    assert list(play.overviews[-1].targets) == [2, 3]
    play.settings["primary_target"] = 3
    assert said(play) == [(3, THIRD)]
    play.settings["primary_target"] = 99
    assert said(play) == [(3, None)]

    play.settings["primary_target"] = 0
    play.pipeline.stop("enough")
    play.pipeline.submit(OTHER)
    assert said(play.run()) == [(4, OTHER)]


def test_a_named_primary_that_is_replaced_leaves_no_box():
    play = Playback(primary_target=1).begin()
    play.pipeline.submit(OTHER)
    assert [answer.result.box for answer in play.run().answers] == [START, None]
    assert said(play) == []


def test_the_present_is_answered_while_a_new_target_catches_up():
    play = Playback(max_targets=2).begin()
    old, *_ = (play.send() for _ in range(9))
    play.run().pipeline.submit(OTHER, old.stamp)
    count, play.meanwhile = len(play.answers), lambda: play.send(period=0.2)
    for _ in range(16):
        play.step()
    gaps = [b.capture.time - a.capture.time for a, b in pairwise(play.answers[count:])]
    assert max(gaps) < 0.41
    assert play.story == ["initialized"] * 2
    assert list(play.overviews[-1].targets) == [1, 2]


def test_a_saved_target_is_found_by_another_pipeline(tracker, tmp_path):
    play, path = Playback(tracker), tmp_path / "target"
    nothing = play.pipeline.save(path)
    play.pipeline.submit(START)
    for box in walk(10, dx=1):
        play.send(encode(scene(box)))
        play.run()
    saved = play.pipeline.save(path)
    play.run()
    assert (saved.result(0), "no primary target" in str(nothing.exception(0))) == (1, True)

    with closing(MultiTracker("cacf", backend="cpu")) as another:
        play = Playback(another)
        loaded = play.pipeline.load(path)
        play.run()
        for _ in range(10):
            play.send(encode(scene(OTHER)))
            play.run()
        assert (loaded.result(0), play.story) == (1, ["lost: the target was loaded", "redetected"])

        path.write_bytes(path.read_bytes()[:999])
        jobs = play.pipeline.load(path), play.pipeline.save(tmp_path)
        play.send(encode(scene(OTHER)))
        play.run()
    for job, cause in zip(jobs, ("damaged", "directory"), strict=True):
        with pytest.raises(InputError, match=cause):
            job.result(0)
    assert play.answers[-1].result.box.overlap(OTHER) > 0.6
    assert (play.pipeline.status.states, play.pipeline.failure) == ({1: "tracking"}, None)


def test_a_stop_answers_a_waiting_load(tmp_path):
    play = Playback()
    job = play.pipeline.load(tmp_path / "target")
    play.pipeline.stop("enough")
    assert ("enough" in str(job.exception(0)), play.step()) == (True, False)


ACTIONS = {
    "image": lambda play: play.send(),
    "silence": lambda play: play.wait(1.5),
    "box": lambda play: play.pipeline.submit(START),
    "box, other": lambda play: play.pipeline.submit(OTHER),
    "box, old": lambda play: play.pipeline.submit(THIRD, round((99.7 + play.now) * 1e9)),
    "box, as a point": lambda play: play.pipeline.submit_point(START.centre),
    "remove first": lambda play: play.pipeline.remove(min(play.pipeline.status.states or [0])),
    "hide or show": lambda play: setattr(play.tracker, "is_visible", not play.tracker.is_visible),
}
SOME_ACTIONS = st.lists(st.sampled_from(list(ACTIONS)), max_size=4)


@given(st.lists(st.tuples(SOME_ACTIONS, SOME_ACTIONS), min_size=5, max_size=25))
def test_steering_moves_only_after_idling_and_every_request_is_answered_once(script):
    play = Playback(max_targets=2)
    done = play.perform(script, ACTIONS)
    assert play.pipeline.failure is None
    replies = [s for s in play.story if s.startswith(("init", "reject", "stopped: it was removed"))]
    assert len(replies) == sum(name.startswith(("box", "remove")) for name in done)

    alive, primary = set(), None
    for output in play.outputs:
        if isinstance(output, Answer):
            assert output.target_id == primary
        elif getattr(output, "name", "") == "initialized":
            primary = primary if alive else output.target_id
            alive.add(output.target_id)
            assert len(alive) <= 2
        elif getattr(output, "name", "") == "stopped":
            alive.remove(output.target_id)
    assert not alive
    assert not play.answers or play.answers[-1].result.box is None
    assert not play.overviews or play.overviews[-1].targets == {}
