import numpy as np
import pytest

from tracker_ros.longterm.memory import LOOK_ALIKES, VIEWS, Memory
from tracker_ros.runtime.model import Model


def turned(degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], np.float32)


def test_a_certain_view_widens_the_memory():
    memory = Memory(turned(0))
    memory.add_view(turned(40))
    assert memory.likeness(turned(40)) > 0.9
    assert memory.likeness(turned(0)) == pytest.approx(1)


def test_a_chain_of_small_changes_cannot_lead_anywhere():
    memory = Memory(turned(0))
    for degrees in range(180):
        memory.add_view(turned(degrees))
    assert memory.likeness(turned(180)) < 0.3


def test_a_known_look_alike_is_a_rival_and_never_becomes_a_view():
    memory = Memory(turned(0))
    memory.add_look_alike(turned(40))
    memory.add_view(turned(40))
    assert memory.rivalry(turned(40)) > 0.2
    assert memory.rivalry(turned(0)) < -0.2


def test_memory_is_bounded():
    assert Model.load("redetector").settings["views"] >= VIEWS
    first = np.eye(96)[0]
    memory = Memory(first)
    for noise in np.random.default_rng(0).normal(0, 0.08, (300, 96)):
        memory.add_view((first + noise) / np.linalg.norm(first + noise))
        memory.add_look_alike(noise / np.linalg.norm(noise))
    assert (len(memory.views), len(memory._look_alikes)) == (VIEWS, LOOK_ALIKES)
    assert memory.likeness(first) == pytest.approx(1)
