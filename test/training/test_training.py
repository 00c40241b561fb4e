import copy
import dataclasses
import shutil

import cv2
import numpy as np
import pytest
import torch
from drawn import ROBOT, START, scene, walk, write_sequence

import tracker_ros
from tracker_ros.cli.main import main
from tracker_ros.longterm.weights import Weights
from tracker_ros.media import scenes
from tracker_ros.runtime.model import Model
from tracker_ros.training import loop, scoring
from tracker_ros.training.batches import Batches
from tracker_ros.training.clips import ClipMaker
from tracker_ros.training.corpus import Corpus, Pool, load_corpus
from tracker_ros.training.networks import NETWORKS, load_network
from tracker_ros.training.occluders import Occluders
from tracker_ros.training.recipes import RECIPES
from tracker_ros.training.shots import Shot

torch.set_num_threads(1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_sequence(folder / "videos" / "walk", walk(20))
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


def start(kind, out):
    """With the shipped backbone, which needs no download, and all else random."""
    torch.manual_seed(0)
    network = NETWORKS[kind]()
    network.backbone.load_state_dict(load_network(kind, None)[0].backbone.state_dict())
    clips = 8 if kind == "redetector" else 2  # Its negatives are the batch's other clips.
    return network, loop.Run(network, dataclasses.replace(RECIPES[kind], clips=clips), out, 0, {})


def train(kind, data, out, *options):
    return main(["train", kind, f"--data={data}", f"--out={out}", "--threads=1", *options])


@pytest.mark.parametrize("kind", RECIPES)
def test_training_lowers_the_loss(data, tmp_path, kind):
    (network, run), (corpus, _) = start(kind, tmp_path), load_corpus([data])
    recipe, untrained = RECIPES[kind], copy.deepcopy(network)
    trained = run.train(corpus, None, steps=40)

    @torch.no_grad()
    def loss(network, stage):
        batch = Batches(corpus, stage.style_for(network), 12).make([9]).tensors
        torch.manual_seed(1)
        return sum(stage.losses(network.train(), recipe.auxiliary(network), *batch).values())

    assert loss(trained, recipe.stages[0]) < 0.93 * loss(untrained, recipe.stages[0])
    if kind == "recrn":
        assert trained.coarse.regularisers() != untrained.coarse.regularisers()


def test_the_second_stage_trains_only_the_score_head(data, tmp_path):
    network, _ = start("cttrack", tmp_path)
    recipe = dataclasses.replace(RECIPES["cttrack"], stages=RECIPES["cttrack"].stages[1:], clips=4)
    before, run = copy.deepcopy(network.state_dict()), loop.Run(network, recipe, tmp_path, 0, {})
    after = run.train(load_corpus([data])[0], None, steps=3).state_dict()
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"score_head"}


@pytest.mark.parametrize("kind", ["cfnet", "cttrack"])
def test_a_killed_run_resumes_to_the_same_weights_and_log(data, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2)
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    corpora, save, saves = load_corpus([data]), loop.Run._save, iter(range(2))
    whole = start(kind, tmp_path / "whole")[1].train(*corpora, steps=5)
    with monkeypatch.context() as patch:
        patch.setattr(loop.Run, "_save", lambda run: (next(saves), save(run)))
        with pytest.raises(StopIteration):
            start(kind, tmp_path / "cut")[1].train(*corpora, steps=5, workers=2)
    resumed = start(kind, tmp_path / "cut")[1].train(*corpora, steps=5, workers=1)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert len({(tmp_path / run / "losses.jsonl").read_text() for run in ("whole", "cut")}) == 1


@pytest.mark.parametrize("kind", [kind for kind in RECIPES if kind != "redetector"])
def test_fine_tuning_ends_in_a_model_that_tracks_and_has_a_card(data, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(scoring, "PAIRS", 10)
    assert train(kind, data, tmp_path, "--from=shipped", "--steps=2", "--terms=Ours, CC0") == 0
    facts = Model.load(kind, tmp_path).provenance
    assert (facts["steps"], facts["started_from"]) == (2, Model.load(kind).provenance)
    assert facts["scores"]["mean_overlap"] > 0.4
    card = (tmp_path / "card.txt").read_text()
    assert all(text in card for text in ("Ours, CC0", "non-commercial", "held-out", "Steps: 2"))
    assert cv2.imread(str(tmp_path / "losses.png")).std() > 0
    tracker = tracker_ros.create(kind, model=tmp_path, backend="cpu")
    tracker.init(scene(START), START)
    assert all(tracker.update(scene(box)).box.overlap(box) > 0.6 for box in walk(10))


def test_new_weights_get_no_decision_of_older_ones(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(scoring, "PAIRS", 10)
    shipped, out = Model.load("cfnet"), tmp_path / "out"
    source = shutil.copytree(shipped.folder, tmp_path / "source")
    for steps, calibrated in ((1, source), (2, out)):
        Weights.of(shipped).write(calibrated / "decision.json", {})
        assert train("cfnet", data, out, f"--from={source}", f"--steps={steps}") == 0
        assert not (out / "decision.json").exists()
    assert (source / "decision.json").exists()
    assert f"tracker-ros calibrate cfnet SEQUENCES --model {out}" in capsys.readouterr().out


def test_a_run_is_never_mixed_with_another(data, tmp_path, capsys):
    assert train("cfnet", data, tmp_path, "--from=shipped", "--steps=2") == 0
    weights = (tmp_path / "weights.bin").read_bytes()
    for kind, options, cause in (
        ("cfnet", ["--seed=1"], "differs in seed"),
        ("cfnet", ["--batch-size=3"], "differs in batch size"),
        ("cfnet", ["--steps=1"], "already been trained for 2"),
        ("cfnet", [f"--from={tmp_path}"], "write into the input folder"),
        ("cfnet", ["--no-decoder"], "only cttrack"),
        ("siamfc", [], "another model"),
    ):
        assert train(kind, data, tmp_path, "--from=shipped", "--steps=3", *options) == 1
        assert cause in capsys.readouterr().err
    assert (tmp_path / "weights.bin").read_bytes() == weights


def test_clip_boxes_are_on_their_targets(monkeypatch):
    image = np.zeros((300, 300, 3), np.uint8)
    cv2.circle(image, (128, 178), 28, (255, 255, 255), cv2.FILLED)
    corpus = Corpus(videos=Pool([[Shot(image, START)] * 2], [0]))
    style = RECIPES["recrn"].stages[0].style
    monkeypatch.setattr(Occluders, "_cover", lambda *_: True)
    monkeypatch.setattr(Occluders, "bystanders", lambda *_: [])
    crops, boxes, present = ClipMaker(corpus, style, np.random.default_rng(0)).batch(20)
    for crop, box in zip(crops[present], boxes[present], strict=True):
        bright = crop.sum(2) > (int(crop.sum(2).max()) + np.median(crop.sum(2))) / 2
        assert np.median(np.argwhere(bright), axis=0)[::-1] == pytest.approx(box[:2], abs=6)
