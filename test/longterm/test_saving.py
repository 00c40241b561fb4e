"""A target that is saved, and loaded by another tracker."""

import json

import numpy as np
import pytest
from drawn import ROBOT, START, scene, walk
from names import SAM2, SHIPPED_TRACKERS
from stage import LOOK_ALIKE, is_on, layered

import tracker_ros
from tracker_ros import Box, InputError

FAR = Box(330, 60, 56, 56)


def save(name, path):
    tracker = tracker_ros.create(name, backend="cpu")
    images = [layered((ROBOT, box), (LOOK_ALIKE, box.shifted(70, 0))) for box in walk(30, dx=1)]
    tracker.init(images[0], START, 500.0)
    for image in images[1:]:
        tracker.update(image)
    tracker.save(path)
    return path


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save("cacf", tmp_path_factory.mktemp("saved") / "target")


@pytest.fixture
def tracker():
    tracker = tracker_ros.create("cacf", backend="cpu")
    tracker.init(scene(START), START)
    return tracker


@pytest.mark.parametrize("name", [*SHIPPED_TRACKERS, SAM2])
def test_a_loaded_target_is_found_anywhere_and_knows_its_look_alike(name, tmp_path):
    tracker = tracker_ros.create(name, backend="cpu")
    tracker.load(save(name, tmp_path / "target"))
    assert tracker.state == "lost"
    image = layered((LOOK_ALIKE, START.shifted(30, 0)), (ROBOT, FAR))
    result = next(r for r in (tracker.update(image) for _ in range(60)) if r.box)
    assert result.event == "redetected"
    assert is_on(result, FAR)


def test_saving_again_loses_nothing(saved, tmp_path):
    many = tracker_ros.MultiTracker("cacf", backend="cpu")
    many.save(many.load(saved), tmp_path / "again")
    with np.load(saved) as first, np.load(tmp_path / "again") as second:
        assert first.keys() == second.keys()
        assert all(np.array_equal(first[key], second[key]) for key in first if key != "header")


def test_saving_replaces_a_target_and_no_other_file(saved, tmp_path):
    many = tracker_ros.MultiTracker("cacf", backend="cpu")
    key = many.load(saved)
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:500])
    many.save(key, tmp_path / "cut")
    many.load(tmp_path / "cut")
    np.savez(tmp_path / "own.npz", values=[1])
    before = (tmp_path / "own.npz").read_bytes()
    with pytest.raises(InputError, match="not a saved target, and would be lost"):
        many.save(key, tmp_path / "own.npz")
    assert (tmp_path / "own.npz").read_bytes() == before


def test_another_models_target_is_refused(saved):
    with pytest.raises(InputError, match="saved with cacf"):
        tracker_ros.create("recrn", backend="cpu").load(saved)


def changed_header(**changes):
    return lambda arrays: {"header": json.dumps(json.loads(arrays["header"].item()) | changes)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (changed_header(format=2), "newer tracker_ros"),
        (changed_header(model={"kind": "cacf", "digest": "0"}), "other cacf weights"),
        (changed_header(image=[10**6, 10**6]), "each side"),
        (changed_header(time=float("nan")), "damaged"),
        (changed_header(habits={}), "damaged"),
        (lambda arrays: {"view": arrays["view"][1:]}, "damaged"),
        (lambda arrays: {"gallery": arrays["gallery"] * np.nan}, "damaged"),
        (lambda arrays: {"view": np.array([print], object)}, "damaged"),
        (lambda arrays: {"padding": np.zeros(65 << 20, np.uint8)}, "more than 64 MB"),
    ],
)
def test_a_wrong_file_is_refused_and_the_target_stays(saved, tracker, tmp_path, change, cause):
    arrays = dict(np.load(saved))
    np.savez_compressed(tmp_path / "wrong.npz", **arrays | change(arrays))
    with pytest.raises(InputError, match=cause):
        tracker.load(tmp_path / "wrong.npz")
    assert is_on(tracker.update(scene(START)), START)


def test_a_cut_or_scratched_file_is_refused(saved, tracker, tmp_path):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for at in [0, *rng.integers(len(whole) - 3000, size=10)]:
        for damaged in (whole[:at], whole[:at] + bytes(200) + whole[at + 200 :]):
            (tmp_path / "damaged").write_bytes(damaged)
            with pytest.raises(InputError, match="damaged"):
                tracker.load(tmp_path / "damaged")
    assert tracker.state == "tracking"


def test_nothing_to_save_and_nothing_to_load_are_named(tracker, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        tracker.load(tmp_path / "missing")
    tracker.stop()
    with pytest.raises(InputError, match="no target to save"):
        tracker.save(tmp_path / "target")


def test_a_target_that_could_never_be_found_is_not_loaded(saved, tracker):
    tracker.reacquire = "never"
    with pytest.raises(InputError, match="reacquire is never"):
        tracker.load(saved)
