from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box, InputError, Result
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.media.video import Video
from tracker_ros.media.video_writer import VideoWriter

RATE, LENGTH = 2, 30
INFO = f"[Sequence]\nname=hall\nimDir=img1\nframeRate={RATE}\n"
LABELS = "2,7,-4,11,20,60,1,1,1\n3,7,11.5,11,20,60,1,1,0.25\n"


def images():
    return (np.full((96, 64, 3), 8 * index, np.uint8) for index in range(LENGTH))


def indices(frames):
    return [round((image.mean() + 2) / 8) for image in frames]


def rows(person, frames, x=11, h=60, consider=1, kind=1, visibility=1):
    return "".join(f"{n},{person},{x},11,20,{h},{consider},{kind},{visibility}\n" for n in frames)


def published(folder, labels, info=INFO):
    for part in ("img1", "gt"):
        (folder / "hall" / part).mkdir(parents=True)
    for number, image in enumerate(images(), 1):
        cv2.imwrite(str(folder / f"hall/img1/{number:06}.png"), image)
    (folder / "hall/gt/gt.txt").write_text(labels)
    if info:
        (folder / "hall/seqinfo.ini").write_text(info)
    return folder


def filmed(folder, labels=LABELS, runs="7,2,4\n"):
    with closing(VideoWriter(folder / "hall/video.mp4", RATE)) as writer:
        for image in images():
            writer.write(image)
    (folder / "hall/gt.txt").write_bytes(labels.encode())
    (folder / "hall/runs.txt").write_bytes(runs.encode())
    return folder


def test_runs_are_chosen_from_a_published_scene(tmp_path):
    late = rows(1, [1], x=-3) + rows(1, [2], visibility=0.8) + rows(1, [3], h=49)
    followed = late + rows(1, range(4, 9)) + rows(2, range(20, 26))
    ignored = rows(3, range(1, 9), consider=0) + rows(4, range(1, 9), kind=3)
    brief = rows(5, [1, 2, 3]) + rows(5, range(4, 9), visibility=0.4)
    first, second = find_sequences(published(tmp_path, followed + ignored + brief))
    assert (first.name, first.rate, second.name) == ("hall-1", RATE, "hall-2")
    assert indices(first.frames()) == list(range(3, 8 + 8 * RATE))
    assert indices(second.frames()) == list(range(19, LENGTH))
    assert first.visibility.tolist() == [1] * 5 + [0] * 8 * RATE
    assert first.boxes[0].tolist() == [10, 10, 20, 60]


@pytest.mark.parametrize(
    ("labels", "runs"),
    [
        (LABELS, "7,2,4\n"),
        ("\ufeff" + LABELS.replace("\n", ",\r\n\r\n"), "\ufeffid,first,last\r\n7, 2, 4"),
        (LABELS.replace(",", ";").replace(".", ","), "Runs\n7;2;4\n;;\n"),
        ("frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,vis\n" + LABELS, "7.0\t2\t4\n"),
    ],
)
def test_a_listed_run_reads_the_same_however_it_was_saved(tmp_path, labels, runs):
    (run,) = find_sequences(filmed(tmp_path, labels, runs))
    assert (run.name, run.rate, indices(run.frames())) == ("hall-7", RATE, [1, 2, 3])
    np.testing.assert_array_equal(run.boxes, [[0, 10, 15, 60], [10.5, 10, 20, 60], [np.nan] * 4])
    assert run.visibility.tolist() == [1, 0.25, 0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels": "2,7,1,1,20,60,1,-1,-1,-1\n"}, "gt.txt:1: expected frame, id"),
        ({"labels": "id,frame,x,y,w,h,a,b,c\n" + LABELS}, "gt.txt:1: the columns must be"),
        ({"labels": "frame,id,x1,y1,x2,y2,a,b,c\n" + LABELS}, "gt.txt:1: the columns must be"),
        ({"labels": LABELS + rows(7, [2])}, "gt.txt:3: this id already has a box"),
        ({"labels": LABELS + rows(7, [0])}, "gt.txt:3: frames go from 1 to 30"),
        ({"labels": LABELS + rows(7, [31])}, "gt.txt:3: frames go from 1 to 30"),
        ({"labels": LABELS + rows(7, [4.5])}, "gt.txt:3: .* whole numbers"),
        ({"labels": LABELS + rows(7, [4], x="nan")}, "gt.txt:3: a value is not a number"),
        ({"labels": LABELS + rows(7, [4], h=-1)}, "gt.txt:3: .* negative size"),
        ({"labels": LABELS + rows(7, [4], visibility=80)}, "gt.txt:3: visibility"),
        ({"labels": ""}, "no boxes"),
        ({"runs": ""}, "no runs"),
        ({"runs": "7,1,4"}, "runs.txt:1: id 7 has no box in frame 1"),
        ({"runs": "7,2,31"}, "runs.txt:1: expected 1 <= first <= last <= 30"),
        ({"runs": "7,2,nan"}, "runs.txt:1: expected whole numbers"),
        ({"runs": "7,2,4\n7,3,4"}, "runs.txt:2: this id already has a run"),
    ],
)
def test_doubtful_files_are_refused_with_their_line(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        find_sequences(filmed(tmp_path, **files))


@pytest.mark.parametrize("info", [None, "frameRate=2", "[Sequence]", "[Sequence]\nframeRate=0"])
def test_images_need_their_rate(tmp_path, info):
    with pytest.raises(InputError, match=r"seqinfo.ini.*frameRate"):
        find_sequences(published(tmp_path, LABELS, info))


def test_a_name_picks_a_run_or_a_whole_scene(tmp_path):
    filmed(tmp_path, LABELS + rows(8, [1]), "7,2,4\n8,1,3")
    assert [run.name for run in find_sequences(tmp_path, ["hall-8"])] == ["hall-8"]
    assert [run.name for run in find_sequences(tmp_path, ["hall"])] == ["hall-7", "hall-8"]
    with pytest.raises(InputError, match="no sequence called hall-9"):
        find_sequences(tmp_path, ["hall-9"])


def test_frames_are_stamped_at_the_scenes_rate(tmp_path):
    class Recorder(list):
        def init(self, image, box):
            return Result(Box(*box), 1.0)

        def update(self, image, stamp):
            self.append(stamp)
            return Result(None, 0.0)

    stamps, (sequence,) = Recorder(), find_sequences(filmed(tmp_path, runs="7,2,6"))
    run = run_sequence(sequence, {"only": stamps}, every=2)["only"]
    assert (stamps, run.rate, run.visibility.tolist()) == ([1.0, 2.0], 1.0, [1, 0, 0])


def test_any_video_has_its_own_rate_and_a_broken_one_fails_only_when_run(tmp_path):
    (filmed(tmp_path) / "hall/groundtruth.txt").write_text("1,1,9,9\n" * LENGTH)
    assert find_sequences(tmp_path)[0].stamp(3) == 3 / RATE
    (tmp_path / "hall/video.mp4").write_text("no video")
    (broken,) = find_sequences(tmp_path)
    with pytest.raises(InputError, match="not a readable video"):
        next(broken.frames())


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("crowd")) / "hall/video.mp4"


@given(st.integers(0, LENGTH + 2), st.integers(1, LENGTH), st.booleans())
def test_a_part_of_a_video_has_the_frames_of_the_whole(video, first, count, misses):
    reader = Video(video)
    reader.fps *= 1 + misses  # The seek seems to land elsewhere, as where the rate varies.
    assert indices(reader.part(first, count)) == list(range(LENGTH))[first : first + count]


def test_a_crowd_with_nobody_to_follow_is_named(tmp_path, caplog):
    assert find_sequences(published(tmp_path, rows(1, range(1, 20), h=10))) == []
    assert "hall is left out" in caplog.text
