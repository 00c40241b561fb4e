import json

import cv2
import numpy as np
import pytest
from drawn import START, scene, walk, write_sequence

from tracker_ros import InputError
from tracker_ros.training.clips import ClipMaker, ClipStyle
from tracker_ros.training.coco import read_coco
from tracker_ros.training.corpus import Corpus, Pool, load_corpus

OUTLINE = [coordinate for corner in START.corners() for coordinate in corner]


def write_coco(root, labels, images, count=12, **changes):
    for folder in (root / images, (root / labels).parent):
        folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        cv2.imwrite(str(root / images / f"{index}.jpg"), scene(START, seed=index))
    entry = {"bbox": list(START), "category_id": 7, "segmentation": [OUTLINE]} | changes
    crowd = {"id": 99, "image_id": 0, "bbox": [0, 0, 50, 50], "iscrowd": 1}
    data = {
        "images": [{"id": index, "file_name": f"{index}.jpg"} for index in range(count)],
        "annotations": [crowd, *({"id": i, "image_id": i} | entry for i in range(count))],
        "categories": [{"id": 7, "name": "robot"}],
    }
    (root / labels).write_text(json.dumps(data), encoding="utf-8-sig")


def assert_shows_the_robot(shot):
    x, y, w, h = map(round, shot.box)
    orange = shot.image[y : y + h, x : x + w, 2] > 200
    assert (w, h, orange.mean() > 0.4) == (56, 56, True)


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("annotations/instances_train2017.json", "train2017"),
        ("annotations/instances_default.json", "images/default"),
        ("train/_annotations.coco.json", "train"),
        ("result.json", "images"),
        ("annotations/train.json", "train"),
        ("annotations.json", "JPEGImages"),
    ],
)
def test_coco_layouts(tmp_path, labels, images):
    write_coco(tmp_path, labels, images)
    (tmp_path / "results.json").write_text("[1, 2]")
    corpus, held_out = load_corpus([tmp_path])
    kept = 12 - len(held_out.stills)
    assert 8 <= kept < 12
    assert corpus.counts() == {"videos": 0, "stills": kept, "cutouts": kept, "scenes": kept}
    assert list(corpus.by_label) == ["robot"]
    assert_shows_the_robot(corpus.stills[0])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bbox": [1, 2, "wide", 4]}, "annotation 0"),
        ({"bbox": [1, 2, 30]}, "annotation 0"),
        ({"bbox": [900, 2, 30, 30]}, "outside its image"),
        ({"image_id": 55}, "no image 55"),
        ({"segmentation": [[1, 2, 3]]}, "annotation 0"),
    ],
)
def test_a_broken_coco_label_is_refused_by_name(tmp_path, changes, cause):
    write_coco(tmp_path, "instances.json", ".", 1, **changes)
    with pytest.raises(InputError, match=rf"instances\.json: .*{cause}"):
        load_corpus([tmp_path])


@pytest.mark.parametrize("layout", ["got-10k", "lasot"])
def test_video_layouts_leave_out_absent_frames(tmp_path, layout):
    folder = tmp_path / "train" / "robot-1"
    write_sequence(folder, walk(30))
    flags = ["0"] * 25 + ["1"] * 5
    if layout == "lasot":
        (folder / "img").mkdir()
        for image in list(folder.glob("*.jpg")):
            image.rename(folder / "img" / image.name)
        (folder / "out_of_view.txt").write_text(",".join(flags))
    else:
        (folder / "absence.label").write_text("\n".join(flags))
    corpus, held_out = load_corpus([tmp_path])
    assert (len(corpus.videos[0]), len(held_out.videos[0])) == (23, 2)
    assert_shows_the_robot(corpus.videos[0][np.int64(20)])


def test_unusable_data_is_refused_by_name(tmp_path):
    write_sequence(tmp_path / "good", walk(3))
    (bad := tmp_path / "bad").mkdir()
    for rows, cause in (
        (None, "bad: no labelled sequence"),
        ("a.jpg,1,2,wide,4,cat", r"boxes\.csv:2"),
        ("a.jpg,1,2,30,40,cat", r"a\.jpg: not a readable image"),
    ):
        if rows:
            (bad / "boxes.csv").write_text(f"file,x,y,w,h,label\n{rows}\n")
        with pytest.raises(InputError, match=cause):
            load_corpus([tmp_path / "good", bad])
    write_sequence(tmp_path / "far", [START, START.shifted(900, 0)])
    with pytest.raises(InputError, match="far: label 2 is outside"):
        load_corpus([tmp_path / "far"])
    (tmp_path / "good" / "2.jpg").unlink()
    with pytest.raises(InputError, match="good: 2 frames but 3 labels"):
        load_corpus([tmp_path / "good"])


def test_without_masks_there_are_still_occluders(tmp_path):
    write_sequence(tmp_path / "walk", walk(3))
    style = ClipStyle(0.5, (0, 0, 0), absent=0, new_background=0)
    _, _, present = ClipMaker(load_corpus([tmp_path])[0], style, np.random.default_rng(0)).batch(40)
    assert 0.5 < present[:, 2].mean() < 1


def test_a_thermal_image_keeps_its_contrast(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), scene(START)[..., 2].astype(np.uint16) + 7800)
    (tmp_path / "boxes.csv").write_text("file,x,y,w,h\na.png,100,150,56,56\n")
    assert_shows_the_robot(load_corpus([tmp_path])[0].stills[0])


def test_coco_numbers_may_be_text(tmp_path):
    write_coco(tmp_path, "result.json", "images", bbox=list(map(str, START)), iscrowd="0")
    assert [still.box for still in read_coco(tmp_path / "result.json")] == [START] * 12


def test_a_video_comes_as_often_as_it_has_labelled_frames_up_to_a_limit():
    corpus, rng = (
        Corpus(Pool([[None] * n for n in (20, 80, 8000)], [0, 1, 2])),
        np.random.default_rng(0),
    )
    shares = np.bincount([corpus.video(rng)[1] for _ in range(2000)]) / 2000
    assert shares == pytest.approx([1 / 9, 4 / 9, 4 / 9], abs=0.03)
