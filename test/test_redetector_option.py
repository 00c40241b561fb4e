"""A re-detector's folder, given as an option, serves the search."""

import shutil

from drawn import START, scene, walk

import tracker_ros
from tracker_ros.runtime.model import Model


def test_it_is_not_loaded_unless_it_is_named(monkeypatch):
    loaded, load = [], Model.load
    monkeypatch.setattr(Model, "load", lambda *args: loaded.append(args[0]) or load(*args))
    tracker_ros.create("cacf", backend="cpu", redetector="")
    assert loaded == ["cacf", "identity"]


def test_it_runs_in_a_search_and_the_target_is_found_where_it_proposes(tmp_path):
    folder = shutil.copytree(Model.load("redetector").folder, tmp_path / "mine")
    tracker = tracker_ros.create("recrn", backend="cpu", redetector=folder)
    redetector, proposals = tracker.models.redetector, []
    scan = redetector.scan
    redetector.scan = lambda *args: proposals.append(scan(*args)) or proposals[-1]

    tracker.init(scene(START), START)
    assert all(tracker.update(scene(box)).box for box in walk(15, dx=1))
    assert not proposals
    assert not [tracker.update(scene()) for _ in range(10)][-1].box
    elsewhere = START.shifted(280, 70)
    results = [tracker.update(scene(elsewhere)) for _ in range(60)]
    assert any(proposal.overlap(elsewhere) > 0.5 for (proposal,) in proposals)
    assert [result.event for result in results if result.event] == ["redetected"]
    assert results[-1].box.overlap(elsewhere) > 0.6
