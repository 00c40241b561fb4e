"""Which of the messages that choose a target count as repeats."""

from types import SimpleNamespace

import pytest
from drawn import START
from playback import Playback

from tracker_ros.pipeline.inputs import Inputs

HEADER = SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=0), frame_id="")


def polygon(corners):
    points = [SimpleNamespace(x=x, y=y) for x, y in corners]
    return SimpleNamespace(header=HEADER, polygon=SimpleNamespace(points=points))


CHOICES = {
    "init_box": polygon(START.corners()),
    "init_point": SimpleNamespace(header=HEADER, point=SimpleNamespace(x=120.0, y=170.0)),
}
ENDINGS = {"init_box": polygon([]), "remove_target": SimpleNamespace(data="1")}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("choice", CHOICES)
def test_the_same_choice_is_a_repeat_only_until_its_target_is_stopped(choice, ending):
    play = Playback()
    play.tracker.box_at = lambda frame, point: START
    inputs, choose = Inputs(play.pipeline, lambda: play.now), (choice, CHOICES[choice])
    for topic, message in (choose, choose, (ending, ENDINGS[ending]), choose, choose):
        play.send()
        inputs.receive(topic, message)
        play.run()
    assert [event.name for event in play.events] == ["initialized", "stopped", "initialized"]
