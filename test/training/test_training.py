import dataclasses
import json

import cv2
import numpy as np
import pytest
import torch
from drawn import ROBOT, START, scene, walk, write_sequence

import tracker_ros
from tracker_ros import InputError, scenes
from tracker_ros.cli.main import main
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import _read_calls, find_mismatch
from tracker_ros.training import loop
from tracker_ros.training.clips import ClipMaker
from tracker_ros.training.corpus import Corpus, Shot, load_corpus
from tracker_ros.training.export import NETWORKS, load_network
from tracker_ros.training.recipes import RECIPES

torch.set_num_threads(1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_sequence(folder / "videos" / "walk", walk(8))
    (folder / "stills").mkdir()
    mask = np.zeros_like(scene())
    scenes.paste(mask, ROBOT[..., [3] * 4], START)
    for index in range(4):
        image = scene(START, seed=index, sprite=scenes.robot((80 * index, 200 - 60 * index, 90)))
        cv2.imwrite(str(folder / "stills" / f"{index}.jpg"), image)
        cv2.imwrite(str(folder / "stills" / f"{index}.png"), mask)
    rows = "".join(f"{index}.jpg,100,150,56,56,robot\n" for index in range(4))
    (folder / "stills" / "boxes.csv").write_text("file,x,y,w,h,label\n" + rows)
    return folder


def small(kind):
    torch.manual_seed(0)
    return RECIPES[kind].network(), dataclasses.replace(RECIPES[kind], clips=2)


@pytest.mark.parametrize("kind", RECIPES)
def test_training_lowers_the_loss(data, tmp_path, kind):
    (network, recipe), corpus = small(kind), load_corpus([data])
    network.backbone.load_state_dict(
        load_network("recrn", None)[0].backbone.state_dict(), strict=False
    )
    maker = ClipMaker(corpus, recipe.style, np.random.default_rng(9))
    batches = [list(map(torch.from_numpy, maker.batch(recipe.clips))) for _ in range(8)]

    def loss(network):
        with torch.no_grad():
            return sum(sum(recipe.losses(network.train(), *batch).values()) for batch in batches)

    before = loss(network)
    trained = loop.train(network, recipe, corpus, tmp_path, steps=40, seed=0)
    assert loss(trained) < 0.9 * before
    if kind == "recrn":
        assert trained.coarse.regularisers() != small(kind)[0].coarse.regularisers()


def test_a_killed_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2)
    corpus, follow, steps = load_corpus([data]), loop._follow, iter(range(3))
    whole = loop.train(*small("redetector"), corpus, tmp_path / "whole", steps=5, seed=0)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_follow", lambda *args: (next(steps), follow(*args)))
        with pytest.raises(StopIteration):
            loop.train(*small("redetector"), corpus, tmp_path / "cut", steps=5, seed=0)
    resumed = loop.train(*small("redetector"), corpus, tmp_path / "cut", steps=5, seed=0)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_fine_tuning_ends_in_a_model_that_tracks(data, tmp_path):
    assert (
        main(
            ["train", "recrn", f"--data={data}", f"--out={tmp_path}", "--from=shipped", "--steps=2"]
        )
        == 0
    )
    assert json.loads((tmp_path / "model.json").read_text())["provenance"]["steps"] == 2
    tracker = tracker_ros.create("recrn", model=tmp_path, backend="cpu")
    tracker.init(scene(START), START)
    assert all(tracker.update(scene(box)).box.overlap(box) > 0.6 for box in walk(10))


@pytest.mark.parametrize("kind", NETWORKS)
def test_exporting_again_gives_the_shipped_model(tmp_path, kind):
    assert main(["export", kind, f"--out={tmp_path}"]) == 0
    exported, shipped = Model.load(kind, tmp_path), Model.load(kind)
    assert (exported.settings, exported.graphs) == (shipped.settings, shipped.graphs)
    assert find_mismatch(CpuRuntime(exported), shipped.check_file) is None


@pytest.mark.parametrize("kind", NETWORKS)
@torch.no_grad()
def test_shipped_graphs_match_their_torch_modules(kind):
    model, graphs = Model.load(kind), load_network(kind, None)[0].eval().graphs()
    runtime = CpuRuntime(model)
    for (_, name), call in sorted(_read_calls(model.check_file).items()):
        graph, fed = graphs[name], call["in"]
        inputs = [
            torch.tensor(fed[key] if key in fed else runtime.read_state(key), dtype=example.dtype)
            for key, example in graph.inputs.items()
        ]
        outputs = runtime.run(name, **fed)
        for key, expected in zip(graph.outputs, graph.function(*inputs), strict=True):
            actual = (
                outputs[key] if key in outputs else runtime.read_state(key.removeprefix("next_"))
            )
            assert np.linalg.norm(actual - expected.numpy()) <= 1e-3 * expected.norm(), (name, key)


def test_clip_boxes_are_on_their_targets():
    image = np.zeros((300, 300, 3), np.uint8)
    cv2.circle(image, (128, 178), 28, (255, 255, 255), cv2.FILLED)
    corpus = Corpus(videos=[[Shot(image, START)] * 2])
    crops, boxes, present = ClipMaker(
        corpus, RECIPES["recrn"].style, np.random.default_rng(0)
    ).batch(20)
    for crop, box in zip(crops[present], boxes[present], strict=True):
        bright = crop.sum(2) > (int(crop.sum(2).max()) + np.median(crop.sum(2))) / 2
        assert np.median(np.argwhere(bright), axis=0)[::-1] == pytest.approx(box[:2], abs=6)


def test_unusable_data_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="no labelled sequence"):
        load_corpus([tmp_path])
    (tmp_path / "boxes.csv").write_text("file,x,y,w,h,label\na.jpg,1,2,wide,4,cat\n")
    with pytest.raises(InputError, match=r"boxes\.csv:2"):
        load_corpus([tmp_path])
