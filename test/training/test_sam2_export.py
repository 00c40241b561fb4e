"""The exported graphs against the `transformers` model: tiny and random, and the published one."""

from itertools import islice

import numpy as np
import onnx
import pytest
from drawn import START, scene, walk
from portable import assert_portable
from sam import mask_overlaps, our_logits, save_tiny_checkpoint, stock_logits

import tracker_ros
from tracker_ros import Box, InputError
from tracker_ros.cli.main import main
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.frame import Frame
from tracker_ros.networks.sam2.network import load_sam
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.engine_builder import build_engine
from tracker_ros.runtime.model import Model, cache_folder
from tracker_ros.trackers.segmenter import Segmenter
from tracker_ros.training.half_precision import to_half


def closed_loops(sam, images, box):
    window = box.window(3.5)
    crops, box = [Frame(image, 0).crop(window, 256) for image in images], box.to_crop(window, 256)
    ours = our_logits(CpuRuntime(Model.load("sam2")), crops, box)
    return list(ours), list(stock_logits(sam, crops, box.corners()[::2]))


def assert_all_build(rtx):
    # The box's decoder runs once a target, so it stays in FP32; it would build in FP16 too.
    prompt = onnx.shape_inference.infer_shapes(onnx.load(Model.load("sam2").graph_file("prompt")))
    onnx.save(to_half(prompt), half_prompt := cache_folder() / "prompt.fp16.onnx")
    for path in (*Model.load("sam2").network_files()[:-1], half_prompt):
        assert_portable(path)
        assert len(build_engine(rtx, path, exact="fp16" not in path.name)) > 1000


def test_a_tiny_model_exports_to_where_the_tracker_finds_it_and_agrees(tmp_path, rtx):
    with pytest.raises(InputError, match="python -m tracker_ros export sam2"):
        tracker_ros.create("sam2")
    save_tiny_checkpoint(tmp_path / "tiny")
    assert main(["export", "sam2", f"--checkpoint={tmp_path / 'tiny'}"]) == 0
    with np.load(Model.load("sam2").check_file) as check:
        assert {key.split("/")[1] for key in check} == set(Model.load("sam2").graphs)

    # More frames than the bank has pointers, so that every slot fills and moves on.
    ours, theirs = closed_loops(load_sam(tmp_path / "tiny"), map(scene, walk(19)), START)
    for mine, stock in zip(ours, theirs, strict=True):
        assert np.linalg.norm(mine - stock) < 0.01 * np.linalg.norm(stock)
    runtime, crop = CpuRuntime(Model.load("sam2")), scene(START, size=(256, 256))
    runtime.run("describe", crop=crop[None])
    masks = Segmenter(runtime).point(START.centre)
    (stock,) = stock_logits(load_sam(tmp_path / "tiny"), [crop], [START.centre], [1])
    mine = masks.logits[1 + np.argmax(masks.qualities[1:])]
    assert np.linalg.norm(mine - stock) < 0.01 * np.linalg.norm(stock)
    first = tracker_ros.create("sam2", backend="cpu").init(scene(START), START)
    assert first.mask.shape == scene().shape[:2]
    assert_all_build(rtx)


def test_a_checkpoint_that_is_no_sam2_is_refused(tmp_path, capsys):
    assert main(["export", "sam2", f"--checkpoint={tmp_path}"]) == 1
    (tmp_path / "config.json").write_text("{")
    assert main(["export", "sam2", f"--checkpoint={tmp_path}"]) == 1
    assert capsys.readouterr().err.count(str(tmp_path)) >= 2


@pytest.mark.sam2
def test_the_published_model_agrees_on_real_video(real_data):
    (sequence,) = find_sequences(real_data / "short", ["OTB-Girl"])
    loops = closed_loops(load_sam(), islice(sequence.frames(), 40), Box(*sequence.boxes[0]))
    print("mean mask IoU", overlap := mask_overlaps(*loops).mean())
    assert overlap >= 0.98


@pytest.mark.sam2
def test_the_published_model_builds(rtx):
    assert_all_build(rtx)


@pytest.mark.sam2
def test_the_mask_is_the_target_and_goes_with_it():
    tracker = tracker_ros.create("sam2", backend="cpu")
    tracker.init(scene(START), START)
    for box in walk(5):
        drawn = (scene(box) != scene()).any(axis=2)
        assert mask_overlaps([tracker.update(scene(box)).mask], [drawn]) > 0.8
    assert [tracker.update(scene()) for _ in range(4)][-1][::5] == (None, None)
