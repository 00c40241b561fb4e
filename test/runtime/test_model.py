import json
import shutil

import pytest

import tracker_ros
from tracker_ros import TrackerError
from tracker_ros.runtime.model import SHIPPED


def edit(**changes):
    def apply(folder):
        path = folder / "model.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return apply


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "not a model folder"),
        (edit(format=3), "needs a newer"),
        (edit(format=1), "needs an older"),
        (edit(kind="recrn"), "holds a recrn model"),
        (edit(settings={"crops": 1}), "crops"),
        (edit(graphs=None), "model.json"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json"),
        (lambda folder: (folder / "learn.onnx").unlink(), "learn.onnx is missing"),
        (lambda folder: (folder / "learn.onnx").write_text("cut"), "learn.onnx"),
        (lambda folder: (folder / "weights.bin").unlink(), "weights.bin is missing"),
        (lambda folder: (folder / "weights.bin").write_text("cut"), "onnx"),
        (edit(settings={"crop": 1, "target": 1, "scale_step": 1, "padding": "red"}), "padding"),
    ],
)
def test_a_damaged_model_folder_is_refused_with_its_cause(tmp_path, damage, cause):
    folder = shutil.copytree(SHIPPED / "cacf", tmp_path / "model")
    damage(folder)
    with pytest.raises(TrackerError, match=cause):
        tracker_ros.create("cacf", model=folder, backend="cpu")
