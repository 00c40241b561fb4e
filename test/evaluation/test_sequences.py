import re

import cv2
import numpy as np
import pytest
from drawn import walk, write_sequence

from tracker_ros import InputError
from tracker_ros.cli.main import main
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
        "cat-1": [9, -1, -1],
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


@pytest.mark.parametrize(
    ("images", "labels", "first"), [(354, 354, 5), (354, 349, 5), (349, 349, 0)]
)
def test_otbs_tiger1_starts_at_its_sixth_image(tmp_path, images, labels, first):
    rows = "".join(f"{n + 1},1,3,3\n" for n in range(354 - labels, 354))
    make(tmp_path / "Tiger1", "img", images, **{"groundtruth_rect.txt": rows})
    (tiger,) = find_sequences(tmp_path)
    assert (len(tiger.boxes), tiger.boxes[0, 0], next(tiger.frames())[0, 0, 0]) == (349, 5, first)


def test_tlps_layout(tmp_path):
    rows = "1,10,20,30,40,0\n2,10,20,30,40,1\n3,11,20,30,40,0\n"
    make(tmp_path / "Bike", "img", **{"groundtruth_rect.txt": rows})
    expected = [[10, 20, 30, 40], [np.nan] * 4, [11, 20, 30, 40]]
    np.testing.assert_array_equal(find_sequences(tmp_path)[0].boxes, expected)
    (tmp_path / "Bike/groundtruth_rect.txt").write_text(rows.replace("3,11", "7,11"))
    with pytest.raises(InputError, match=r"txt:3: six columns must be TLP's"):
        find_sequences(tmp_path)


@pytest.mark.parametrize("info", [{}, {"sequence": "channels.color=color/%08d.jpg\nfps=20\n"}])
def test_vots_layouts(tmp_path, info):
    rows = {
        "20,10,40,30,30,50,10,20": [10, 10, 30, 40],
        "m100,200,4,3,5,2,2,1": [101, 201, 2, 2],
        "m100,200,4,3,3,2": [100, 200, 4, 2],
        "m0,0,0,0,0": [np.nan] * 4,
        "1,2,3,4": [1, 2, 3, 4],
        "0": [np.nan] * 4,
    }
    make(tmp_path / "ants", "color", 6, **{"groundtruth.txt": "\n".join(rows)}, **info)
    (ants,) = find_sequences(tmp_path)
    np.testing.assert_array_equal(ants.boxes, list(rows.values()))
    assert (len(list(ants.frames())), ants.rate) == (6, 20 if info else 30)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("", "no boxes"),
        ("1,1,3,3\n1,1,3\n", "txt:2"),
        ("0.5,0.5,0.1,0.2\n", "give them in pixels"),
        ("1,1,3,1,3,3,1,3\n1,1,3,1,3,3,1\n", "txt:2"),
    ],
)
def test_bad_labels_are_named_and_cost_no_other_sequence(
    tmp_path, capsys, monkeypatch, labels, cause
):
    monkeypatch.setattr("tracker_ros.cli.evaluate.write_plots", print)  # They take a second.
    write_sequence(tmp_path / "data/good", walk(2))
    make(tmp_path / "data/bad", **{"groundtruth.txt": labels})
    assert main(["eval", str(tmp_path / "data"), "--tracker=kcf", f"--out={tmp_path}"]) == 1
    printed = capsys.readouterr()
    assert "kcf good" in printed.out
    assert re.search(f"1 of 2 sequences are left out:\n.*bad/groundtruth.*{cause}", printed.err)


@pytest.mark.parametrize(
    ("tracker", "cause"), [("cacf", "the box is outside"), ("kcf", "kcf fail")]
)
def test_a_sequence_that_a_tracker_refuses_is_named(tmp_path, capsys, tracker, cause):
    make(tmp_path / "data/far", **{"groundtruth.txt": "900,900,30,30\n" * 3})
    options = f"--tracker={tracker}", "--backend=cpu", f"--out={tmp_path}"
    assert main(["eval", str(tmp_path / "data"), *options]) == 1
    assert f"left out:\nfar: {cause}" in capsys.readouterr().err


def test_got_10k_has_its_own_rate(tmp_path):
    info = "[METAINFO]\nbegin: 00:00:01\nanno_fps: 10Hz\n"
    make(tmp_path / "GOT-1", **{"groundtruth.txt": "1,1,3,3\n" * 3, "meta_info.ini": info})
    assert find_sequences(tmp_path)[0].stamp(2) == pytest.approx(0.2)


def test_hidden_files_are_neither_videos_nor_sequences(tmp_path):
    for folder in ("a", ".trash/a"):
        files = {"groundtruth.txt": "1,1,3,3\n", "clip.mp4": "", "._clip.mp4": ""}
        make(tmp_path / folder, count=0, **files)
    assert [each.source for each in find_sequences(tmp_path)] == [tmp_path / "a/clip.mp4"]


def test_plots_beside_a_video_are_not_its_frames(tmp_path):
    for name in ("video.mp4", "success.png", "precision.png"):
        (tmp_path / name).touch()
    (tmp_path / "groundtruth.txt").write_text("1,1,3,3\n")
    assert find_sequences(tmp_path)[0].source.name == "video.mp4"
