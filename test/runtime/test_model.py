import json
import shutil

import pytest

import tracker_ros
from tracker_ros import InputError, TrackerError
from tracker_ros.runtime.model import CHECKSUMS, SHIPPED, Model

SETTINGS = Model.load("cacf").settings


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
        (edit(graphs={"describe": {"exact": True}}), "graph"),
        (edit(settings=SETTINGS | {"target": 0}), "target must be positive"),
        (edit(provenance=3), "model.json"),
        (edit(settings=SETTINGS | {"crop": "160"}), "crop must be a whole number"),
        (edit(settings=SETTINGS | {"scale_step": None}), "scale_step must be a number"),
        (edit(settings=SETTINGS | {"scale_step": float("inf")}), "wrong settings"),
        (lambda folder: (folder / "check.npz").write_text("cut"), "check.npz is damaged"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json"),
        (lambda folder: (folder / "learn.onnx").unlink(), "learn.onnx is missing"),
        (lambda folder: (folder / "learn.onnx").write_text("cut"), "learn.onnx"),
        (lambda folder: (folder / "weights.bin").unlink(), "weights.bin is missing"),
        (lambda folder: (folder / "weights.bin").write_text("cut"), "onnx|weights.bin is damaged"),
        (edit(settings={"crop": 1, "target": 1, "scale_step": 1, "padding": "red"}), "padding"),
    ],
)
@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_damaged_model_folder_is_refused_with_its_cause(tmp_path, damage, cause, has_checksums):
    folder = shutil.copytree(SHIPPED / "cacf", tmp_path / "model")
    if not has_checksums:
        (folder / CHECKSUMS).unlink()
    damage(folder)
    with pytest.raises(TrackerError, match=cause):
        tracker_ros.create("cacf", model=folder, backend="cpu")


@pytest.mark.parametrize(
    "kind", [path.parent.name for path in sorted(SHIPPED.glob("*/model.json"))]
)
def test_one_changed_bit_in_a_shipped_model_is_noticed(tmp_path, kind):
    for file in Model.load(kind, shutil.copytree(SHIPPED / kind, tmp_path / kind)).binary_files()[
        -3:
    ]:
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(InputError, match=f"{file.name} is damaged"):
            Model.load(kind, tmp_path / kind)
        file.write_bytes(whole)


@pytest.mark.parametrize("option", ["model", "redetector"])
def test_a_folder_that_is_no_path_is_named(option):
    with pytest.raises(InputError, match="folder must be a path, not 3"):
        tracker_ros.create(**{option: 3})


def test_without_checksums_damaged_weights_are_noticed_by_their_answers(tmp_path):
    folder = shutil.copytree(SHIPPED / "recrn", tmp_path / "model")
    (folder / CHECKSUMS).unlink()
    tracker_ros.create("recrn", model=folder, backend="cpu")
    with (folder / "weights.bin").open("r+b") as weights:
        weights.seek(weights.seek(0, 2) // 2)
        weights.write(bytes(4096))
    with pytest.raises(InputError, match="is damaged: output"):
        tracker_ros.create("recrn", model=folder, backend="cpu")
