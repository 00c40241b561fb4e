import cv2
import numpy as np
import pytest

from tracker_ros import InputError
from tracker_ros.evaluation.sequences import find_sequences


def make(folder, images="", count=3, **files):
    (folder / images).mkdir(parents=True)
    for index in range(count):
        cv2.imwrite(
            str(folder / images / f"{index + 9}.png"), np.full((4, 4), index % 256, np.uint8)
        )
    for name, text in files.items():
        (folder / name).write_text(text)


def test_published_layouts(tmp_path):
    three = "10,20,30,40\n" * 3
    make(tmp_path / "OTB/Car", "img", **{"groundtruth_rect.txt": three.replace(",", "\t")})
    make(
        tmp_path / "OTB/Human4",
        "img",
        **{"groundtruth_rect.1.txt": "", "groundtruth_rect.2.txt": three},
    )
    make(tmp_path / "val/GOT-1", **{"groundtruth.txt": three, "absence.label": "0\n1\n0\n"})
    flags = {"full_occlusion.txt": "0,1,0", "out_of_view.txt": "0,0,1"}
    make(tmp_path / "LaSOT/cat/cat-1", "img", **{"groundtruth.txt": three}, **flags)

    found = {sequence.name: sequence for sequence in find_sequences(tmp_path)}
    lefts = {
        name: np.nan_to_num(sequence.boxes[:, 0], nan=-1).tolist()
        for name, sequence in found.items()
    }
    assert lefts == {
        "Car": [9] * 3,
        "Human4-2": [9] * 3,
        "GOT-1": [10, -1, 10],
        "cat-1": [10, -1, -1],
    }
    for sequence in found.values():
        assert [image[0, 0, 0] for image in sequence.frames()] == [0, 1, 2]


def test_otbs_david_starts_at_its_300th_image(tmp_path):
    make(tmp_path / "David", "img", 302, **{"groundtruth_rect.txt": "1,1,3,3\n" * 3})
    assert [image[0, 0, 0] for image in find_sequences(tmp_path)[0].frames()] == [43, 44, 45]


@pytest.mark.parametrize("labels", [2, 4])
def test_frames_and_labels_must_match(tmp_path, labels):
    make(tmp_path / "a", **{"groundtruth.txt": "1,1,3,3\n" * labels})
    with pytest.raises(InputError, match=f"3 frames but {labels} labels"):
        list(find_sequences(tmp_path)[0].frames())


def test_names_must_exist_and_be_unique(tmp_path):
    make(tmp_path / "one/a", **{"groundtruth.txt": "1,1,3,3\n"})
    with pytest.raises(InputError, match="no sequence called b"):
        find_sequences(tmp_path, ["a", "b"])
    make(tmp_path / "two/a", **{"groundtruth.txt": "1,1,3,3\n"})
    with pytest.raises(InputError, match="two sequences are called a"):
        find_sequences(tmp_path)
