"""Parameters and the lifecycle."""

import re
from pathlib import Path

import pytest
import yaml
from drawn import START, scene, walk
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rig import Rig, box_of

from tracker_ros.node.settings import PARAMETERS
from tracker_ros.runtime.model import SHIPPED

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"tracker": "kcf"}, "tracker must be one of recrn, cacf"),
        ({"lost_threshold": 3}, "lost_threshold must be a number from 0 to 0.99"),
        ({"threads": "many"}, "threads must be a whole number from 1 to 64"),
        ({"init_box": [1, 2, 3]}, "four numbers"),
        ({"model": "/nowhere"}, "not a model folder"),
        ({"reacquire": "always"}, "reacquire must be one of anywhere, nearby, never"),
        ({"redetector": SHIPPED / "recrn"}, "holds a recrn model, not a redetector model"),
        ({"backend": "tensorrt"}, "the tracker cannot start"),
    ],
)
def test_a_wrong_parameter_fails_at_start_and_names_what_is_allowed(
    ros, tmp_path, parameters, message
):
    rig = Rig(tmp_path, "import sys; sys.modules['tensorrt'] = None", **parameters)
    try:
        assert rig.process.wait(30) == 1
    finally:
        rig.close()
    assert message in rig.log
    assert "Traceback" not in rig.log


def test_parameters_change_while_running_or_say_why_not(start):
    rig = start(lost_treshold=0.5).begin()
    assert "did you mean lost_threshold" in rig.log
    assert "outside the 480x320" in rig.set("init_box", [900, 0, 50, 50]).reason
    assert "unconfigured" in rig.set("tracker", "cacf").reason
    assert not rig.set("lost_threshold", 2.0).successful
    assert rig.set("init_box", [100.0, 150.0, 56.0, 56.0]).successful
    assert rig.wait_for_event("initialized", 2)["target_id"] == "1"

    assert rig.set("lost_threshold", 0).successful
    assert all(rig.step(scene()) for _ in range(6))
    assert rig.set("lost_threshold", 0.5).successful
    assert rig.set("lost_timeout", 2).successful
    for _ in range(5):
        rig.step(scene() * 0)
    rig.step(scene() * 0, rig.seconds + 1.2)
    rig.send(scene() * 0, rig.seconds + 1.2)
    assert "not found within 2 s" in rig.wait_for_event("stopped")["reason"]

    described = rig.call(DescribeParameters, "tracker/describe_parameters", names=list(PARAMETERS))
    assert all(descriptor.description for descriptor in described.descriptors)


def test_reacquire_changes_while_running_and_a_wrong_value_keeps_the_target(start):
    code = (
        "from tracker_ros.longterm.redetector import Redetector as R; describe = R.describe\n"
        "R.describe = lambda *args: print('re-detector ran', flush=True) or describe(*args)"
    )
    rig = start(code, reacquire="never", redetector=SHIPPED / "redetector").begin()
    assert "re-detector ran" in rig.log
    assert "one of anywhere, nearby, never" in rig.set("reacquire", "always").reason
    assert "unconfigured" in rig.set("redetector", "").reason
    assert all(rig.step(scene(box)) for box in walk(10, dx=1))
    assert rig.event_names == ["initialized"]

    assert not [rig.step(scene()) for _ in range(8)][-1]
    assert not any(rig.step(scene(START)) for _ in range(20))
    assert rig.set("reacquire", "anywhere").successful
    assert any(rig.step(scene(START)) for _ in range(20))
    assert rig.wait_for_event("redetected")["target_id"] == "1"


def test_a_manager_can_run_the_lifecycle_twice(start):
    rig = start(autostart=False)

    def change(name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        return rig.call(ChangeState, "tracker/change_state", transition=transition).success

    for lap, tracker in enumerate(("cacf", "recrn"), 1):
        assert rig.call(GetState, "tracker/get_state").current_state.label == "unconfigured"
        assert rig.set("tracker", tracker).successful
        assert change("CONFIGURE")
        assert change("ACTIVATE")
        assert rig.begin().step(scene(START)).overlap(START) > 0.7
        assert change("DEACTIVATE")
        rig.wait_for_event("stopped", lap)
        rig.wait(lambda: box_of(rig.boxes[-1]) is None and not rig.node.count_subscribers("image"))
        assert change("CLEANUP")
        assert f"{tracker} is ready" in rig.log
        rig.unplug("image")
        rig.unplug("init_box")


def test_the_shipped_file_and_the_manual_have_every_parameter():
    shipped = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**/tracker"]
    defaults = {name: spec.default for name, spec in PARAMETERS.items()}
    assert shipped["ros__parameters"] | {"init_box": ""} == defaults
    assert set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/reference.md").read_text(), re.M)) >= set(
        defaults
    )
