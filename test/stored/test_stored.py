"""What earlier releases wrote still loads and tracks.

The archive holds the `--out` folder of 0.3.0's `train recrn --steps 2` on a drawn walk, and boxes
that it gave with that model. To keep it small, training started from a `recrn` whose weights are
zero beyond the fine filter's layers, and whose settings use only that filter.
"""

import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import fake_gpu
import numpy as np
import pytest
from drawn import START, scene, walk, write_sequence

import tracker_ros
from tracker_ros.cli.main import main
from tracker_ros.frame import Frame
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.recrn import Recrn
from tracker_ros.training import loop, scoring


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "recrn").mkdir()
    with tarfile.open(Path(__file__).with_name("recrn-0.3.0.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path / "recrn"


@pytest.fixture
def expected(folder):
    return np.array(json.loads(folder.with_name("boxes.json").read_text()))


def track(folder, backend="cpu"):
    model = Model.load("recrn", folder)
    tracker = Recrn(model, open_runtime(model, backend))
    state, boxes = tracker.start(Frame(scene(START), 0), START), [START]
    for index, truth in enumerate(walk(8)[1:], 1):
        frame = Frame(scene(truth), index / 10)
        best = tracker.locate(state, frame, boxes[-1])[0]
        tracker.learn(state, frame, best)
        boxes.append(best.box)
    return np.array(boxes[1:])


@pytest.mark.parametrize("backend", ["cpu", "tensorrt"])
def test_a_model_folder_gives_the_boxes_that_it_gave(folder, expected, monkeypatch, backend):
    fake_gpu.install(monkeypatch)
    assert track(folder, backend) == pytest.approx(expected, abs=0.1)
    tracker = tracker_ros.create("recrn", model=folder, backend=backend)
    tracker.init(scene(START), START)
    assert tracker.update(scene(walk(2)[1])).box.overlap(walk(2)[1]) > 0.9


def test_a_model_folder_can_be_exported_anew(folder, expected, tmp_path):
    assert main(["export", "recrn", f"--from={folder}", f"--out={tmp_path / 'new'}"]) == 0
    assert track(tmp_path / "new") == pytest.approx(expected, abs=0.1)


def test_a_checkpoint_resumes_to_a_model_that_tracks(folder, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(scoring, "PAIRS", 10)
    write_sequence(tmp_path / "data" / "walk", walk(20))
    source = Model.load("recrn", shutil.copytree(folder, tmp_path / "source"))
    replace(source, provenance=source.provenance["started_from"]).write_manifest()
    options = f"--data={tmp_path / 'data'}", f"--from={source.folder}", f"--out={folder}"
    assert main(["train", "recrn", *options, "--steps=3", "--threads=1"]) == 0
    log = (folder / "losses.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in log] == [2, 3]
    assert track(folder) == pytest.approx(expected, abs=2)


def test_a_saved_target_is_found_again():
    tracker, far = tracker_ros.create("cacf", backend="cpu"), START.shifted(200, -60)
    tracker.load(Path(__file__).with_name("cacf-target-0.4.0.npz"))
    results = [tracker.update(scene(far)) for _ in range(40)]
    assert results[-1].box.overlap(far) > 0.7
