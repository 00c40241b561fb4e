"""One source is never on both sides of the split, nor its own negative."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from drawn import START, scene, walk, write_sequence

from tracker_ros import Box
from tracker_ros.training.batches import Batches
from tracker_ros.training.corpus import load_corpus
from tracker_ros.training.losses import cttrack
from tracker_ros.training.losses.common import strangers
from tracker_ros.training.networks import load_network
from tracker_ros.training.recipes import RECIPES
from tracker_ros.training.staging import ClipStyle

STYLE = ClipStyle(0.5, (0, 0, 0), absent=0, new_background=0, side=96, target=24)


def write_videos(root, numbers, frames=2):
    """Each has two targets."""
    for number in numbers:
        (folder := root / f"video{number}").mkdir(parents=True)
        for frame in range(frames):
            image = np.random.default_rng([number, frame]).integers(0, 255, (40, 40, 3), np.uint8)
            cv2.imwrite(str(folder / f"{frame + 1}.bmp"), image)
        for target in (1, 2):
            (folder / f"groundtruth.{target}.txt").write_text(f"{5 * target},5,12,12\n" * frames)
    return root


def sides(*folders):
    return [set(side.videos.sources) for side in load_corpus(list(folders))]


def test_a_video_stays_on_its_side_whatever_is_added_or_moved(tmp_path):
    first = write_videos(tmp_path / "a", range(60))
    more = write_videos(tmp_path / "b", range(60, 77))
    kept, held = sides(first)
    assert (len(kept | held), len(kept & held)) == (60, 0)
    assert 1 <= len(held) <= 8
    later_kept, later_held = sides(more, first.rename(tmp_path / "moved"))
    assert kept < later_kept
    assert held <= later_held
    assert not later_kept & later_held


def test_of_ten_videos_or_more_a_whole_one_is_always_held_out(tmp_path):
    for first in range(0, 40, 10):
        kept, held = sides(write_videos(tmp_path / str(first), range(first, first + 10)))
        assert len(kept) + len(held) == 10 > len(kept)


def test_few_videos_are_cut_at_one_frame_for_all_their_targets(tmp_path):
    write_videos(tmp_path, [0], frames=40)
    rows = "5,5,12,12\n" * 30 + "nan,nan,nan,nan\n" * 10
    (tmp_path / "video0" / "groundtruth.2.txt").write_text(rows)
    corpus, held_out = load_corpus([tmp_path])
    assert [list(map(len, side.videos)) for side in (corpus, held_out)] == [[36, 30], [4]]


@pytest.mark.parametrize("changed", ["2.bmp", "groundtruth.1.txt"])
def test_the_fingerprint_follows_pixels_and_labels_but_not_the_place(tmp_path, changed):
    first = write_videos(tmp_path / "a", [0])
    copy = shutil.copytree(first, tmp_path / "b", copy_function=shutil.copyfile)
    before = load_corpus([first])[0].fingerprint
    assert load_corpus([copy])[0].fingerprint == before
    path = copy / "video0" / changed
    path.write_bytes(path.read_bytes()[:-2] + b"3\n")
    assert load_corpus([copy])[0].fingerprint != before


def test_a_clip_has_its_targets_source(tmp_path):
    corpus, _ = load_corpus([write_videos(tmp_path, range(2))])
    sources = Batches(corpus, STYLE, 12).make([0]).tensors[3]
    assert set(sources.tolist()) == set(corpus.videos.sources)
    assert len(sources.unique()) == 2


def test_boxes_down_to_four_pixels_are_trained_on(tmp_path):
    write_sequence(tmp_path / "drone", [Box(100, 150, side, side) for side in (3, 4, 9)])
    cv2.imwrite(str(tmp_path / "a.jpg"), scene(Box(9, 9, 4, 4)))
    (tmp_path / "boxes.csv").write_text("file,x,y,w,h\na.jpg,9,9,4,4\na.jpg,50,9,3,30\n")
    corpus, _ = load_corpus([tmp_path])
    assert ([shot.box.w for shot in corpus.videos[0]], len(corpus.stills)) == ([4, 9], 1)
    sizes = Batches(corpus, STYLE, 40).make([0]).tensors[1][..., 2:].prod(2).sqrt()
    assert sizes.numpy() == pytest.approx(STYLE.target, abs=0.01)


def test_a_stranger_is_from_another_source():
    rng = np.random.default_rng(0)
    for _ in range(100):
        sources = torch.tensor(rng.integers(3, size=rng.integers(1, 6)))
        stranger, exists = strangers(sources)
        assert exists.tolist() == [len(sources.unique()) > 1] * len(sources)
        assert (sources[stranger] != sources)[exists].all()


@pytest.mark.parametrize(
    ("kind", "stage"), [("redetector", 0), ("siamfc", 0), ("cttrack", 0), ("cttrack", 1)]
)
@torch.no_grad()
def test_a_second_clip_of_the_target_is_no_negative(tmp_path, monkeypatch, kind, stage):
    """Two clips of one source cost what they cost apart; as strangers they would cost otherwise."""
    for name, value in (("STRANGERS", 1), ("WRONGLY_UPDATED", 1), ("NOT_YET_UPDATED", 0)):
        monkeypatch.setattr(cttrack, name, value)
    monkeypatch.setattr(cttrack, "TEMPLATE_JITTER", (0.0, 0.0))
    write_sequence(tmp_path / "walk", walk(3, START))
    network, recipe = load_network(kind, None)[0].eval(), RECIPES[kind]
    stage, auxiliary = recipe.stages[stage], recipe.auxiliary(network)
    *batch, _ = Batches(load_corpus([tmp_path])[0], stage.style_for(network), 2).make([1]).tensors
    batch[2][:] = True  # Both clips then weigh the same.
    batch[0][1] = 255 - batch[0][1]  # So that it matters whose view a clip is given.

    def loss(clips, sources):
        parts = (x[clips] for x in batch)
        losses = stage.losses(network, auxiliary, *parts, torch.tensor(sources))
        return sum(x.item() for name, x in losses.items() if name not in ("decoder", "logistic"))

    apart = (loss([0], [7]) + loss([1], [7])) / 2
    assert loss([0, 1], [7, 7]) == pytest.approx(apart, rel=1e-4)
    assert loss([0, 1], [7, 8]) != pytest.approx(apart, rel=1e-3)
