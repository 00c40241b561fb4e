import json
import resource
import shutil

import numpy as np
import pytest
import torch
from drawn import START, scene, walk

import tracker_ros
from tracker_ros.cli.main import main
from tracker_ros.longterm.weights import Weights
from tracker_ros.networks.recrn import Recrn
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import _read_calls, find_mismatch
from tracker_ros.training.export import export_model, refuse_other_model
from tracker_ros.training.networks import NETWORKS, load_network


@pytest.mark.parametrize("kind", NETWORKS)
def test_exporting_again_gives_the_shipped_model(tmp_path, kind):
    source = [f"--from={Model.load(kind).folder}"] if kind == "identity" else []  # No download.
    assert main(["export", kind, *source, f"--out={tmp_path}"]) == 0
    exported, shipped = Model.load(kind, tmp_path), Model.load(kind)
    assert (exported.settings, exported.graphs) == (shipped.settings, shipped.graphs)
    assert find_mismatch(CpuRuntime(exported), shipped.check_file) is None


@pytest.mark.slow
def test_the_shipped_identity_model_is_the_imagenet_weights(tmp_path):
    assert main(["export", "identity", f"--out={tmp_path}"]) == 0
    exported, shipped = Model.load("identity", tmp_path), Model.load("identity")
    assert find_mismatch(CpuRuntime(exported), shipped.check_file) is None
    assert (tmp_path / "card.txt").read_text() == (shipped.folder / "card.txt").read_text()


def test_a_decision_goes_with_its_weights_and_with_no_others(tmp_path):
    old, new = shutil.copytree(Model.load("cacf").folder, tmp_path / "old"), tmp_path / "new"
    Weights.of(Model.load("cacf")).write(old / "decision.json", {"sequences": "ours"})
    decision = (old / "decision.json").read_bytes()
    for out in (new, old):
        assert main(["export", "cacf", f"--from={old}", f"--out={out}"]) == 0
        assert (out / "decision.json").read_bytes() == decision
    assert main(["export", "cacf", f"--out={new}"]) == 1
    assert (new / "decision.json").read_bytes() == decision
    assert main(["export", "cacf", f"--out={new}", "--replace"]) == 0
    assert not (new / "decision.json").exists()


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_the_same_model_is_replaced_unasked(tmp_path, capsys):
    out = shutil.copytree(Model.load("siamfc").folder, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    before = files(out)
    assert main(["export", "cacf", f"--out={out}"]) == 1
    assert "holds another model" in capsys.readouterr().err
    assert files(out) == before
    assert main(["export", "cacf", f"--out={out}", "--replace"]) == 0
    assert files(out).keys() == files(Model.load("cacf").folder).keys() | {"notes.txt"}
    assert main(["export", "cacf", f"--out={out}"]) == 0


def test_other_weights_of_the_same_kind_are_another_model(tmp_path):
    out = shutil.copytree(Model.load("identity").folder, tmp_path / "out")
    network, provenance = load_network("identity", None)
    next(network.parameters()).data += 0.1
    with pytest.raises(tracker_ros.InputError, match="holds another model"):
        export_model("identity", network, provenance, out, may_replace=False)


def test_an_export_that_fails_leaves_the_old_model_whole(tmp_path, capsys):
    out = shutil.copytree(Model.load("siamfc").folder, tmp_path / "out")
    before, limits = files(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    # There is room for the new model's files, but not to keep the old weights meanwhile.
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before["weights.bin"]) - 1, limits[1]))
    try:
        assert main(["export", "cacf", f"--out={out}", "--replace"]) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in capsys.readouterr().err
    assert files(out) == before


@pytest.mark.parametrize("damaged", ["learn.onnx", "weights.bin"])
def test_a_damaged_model_without_checksums_is_not_exported(tmp_path, capsys, damaged):
    old = shutil.copytree(Model.load("cfnet").folder, tmp_path / "old")
    (old / "SHA256SUMS").unlink()
    (old / damaged).write_bytes(bytes((old / damaged).stat().st_size))
    assert main(["export", "cfnet", f"--from={old}", f"--out={tmp_path / 'new'}"]) == 1
    assert "is damaged" in capsys.readouterr().err


def test_training_may_replace_only_its_own_runs_model(tmp_path):
    refuse_other_model("recrn", tmp_path / "new", is_resuming=False)
    refuse_other_model("recrn", Model.load("recrn").folder, is_resuming=True)
    for kind, is_resuming in (("recrn", False), ("cacf", True)):
        with pytest.raises(tracker_ros.InputError, match="holds another model"):
            refuse_other_model("recrn", Model.load(kind).folder, is_resuming)


@pytest.mark.parametrize("kind", NETWORKS)
@torch.no_grad()
def test_shipped_graphs_match_their_torch_modules(kind):
    model, graphs = Model.load(kind), load_network(kind, None)[0].eval().graphs()
    runtime = CpuRuntime(model)
    state = runtime.new_state()
    for (_, name), call in sorted(_read_calls(model.check_file).items()):
        graph, fed = graphs[name], call["in"]
        known = runtime.read_scratch() | state.save() | fed
        inputs = [torch.tensor(known[key], dtype=x.dtype) for key, x in graph.inputs.items()]
        outputs = runtime.run(name, state, **fed) | runtime.read_scratch() | state.save()
        for key, expected in zip(graph.outputs, graph.function(*inputs), strict=True):
            actual = outputs[key.removeprefix("next_")]
            assert np.linalg.norm(actual - expected.numpy()) <= 1e-3 * expected.norm(), (name, key)


def boxes(kind, model):
    tracker = tracker_ros.create(kind, model=model, backend="cpu")
    tracker.init(scene(START), START)
    return [tracker.update(scene(box)).box for box in walk(8)]


@pytest.mark.parametrize("kind", ["recrn", "cacf"])
def test_a_folder_tracks_with_its_settings_and_keeps_them_when_exported_anew(tmp_path, kind):
    old = shutil.copytree(Model.load(kind).folder, tmp_path / "old")
    manifest = json.loads((old / "model.json").read_text())
    manifest["settings"]["filter_rate"] = 0.5
    (old / "model.json").write_text(json.dumps(manifest))
    assert main(["export", kind, f"--from={old}", f"--out={tmp_path / 'new'}"]) == 0
    assert boxes(kind, old) == boxes(kind, tmp_path / "new") != boxes(kind, None)


def test_a_recrn_with_a_larger_crop_keeps_it(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    network, weights = Recrn(192, 48), load_network("recrn", None)[0].state_dict()
    network.load_state_dict(weights)
    export_model("recrn", network, {}, old)
    assert main(["export", "recrn", f"--from={old}", f"--out={new}"]) == 0
    assert Model.load("recrn", new).settings["crop"] == 192
    assert boxes("recrn", old) == boxes("recrn", new)
    assert boxes("recrn", old)[-1].overlap(walk(8)[-1]) > 0.7
