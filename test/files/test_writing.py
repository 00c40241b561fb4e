import errno
import os
import stat
import sys
from contextlib import suppress
from itertools import count

import pytest

from tracker_ros import InputError
from tracker_ros.files.folders import replacing_files, whole_version
from tracker_ros.files.inputs import protect_inputs
from tracker_ros.files.writing import replacing, write_file


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_file_changes_only_when_it_is_whole_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "new" / "boxes.csv"
    write_file(path, "old")
    path.chmod(0o600)
    with replacing(path) as partial:
        partial.write_text("new")
        assert (path.read_text(), partial.suffix) == ("old", ".csv")
    assert contents(path.parent) == {"boxes.csv": "new"}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_full_disk_names_the_file_and_leaves_nothing_behind(tmp_path):
    write_file(tmp_path / "a", "old")
    with pytest.raises(OSError, match=f"No space.*{tmp_path / 'a'}"), replacing(tmp_path / "a"):
        raise OSError(errno.ENOSPC, "")
    assert contents(tmp_path) == {"a": "old"}


def test_links_and_pipes_stay_what_they_are(tmp_path):
    link, pipe = tmp_path / "link", tmp_path / "pipe"
    link.symlink_to("real")
    write_file(link, "text")
    assert (link.is_symlink(), (tmp_path / "real").read_text()) == (True, "text")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(pipe, "text")
        assert (reader.read(), pipe.is_fifo()) == ("text", True)
    with pytest.raises(IsADirectoryError):
        write_file(tmp_path, "text")


def killed_at(step, action):
    """Runs `action` in a child that dies at its `step`th access to files. Whether it did."""
    if not (child := os.fork()):
        steps = count()
        sys.addaudithook(lambda *_: next(steps) == step and os._exit(9))
        with suppress(BaseException):
            action()
        os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_leaves_the_old_set_of_files_or_the_new(tmp_path):
    old, new = {"a": "1", "b": "1", "stale": "1"}, {"a": "2", "b": "2", "c": "2"}

    def write(folder, files):
        with replacing_files(folder, old | new) as staged:
            for name, text in files.items():
                (staged / name).write_text(text)

    outcomes = []
    for step in count():
        folder = tmp_path / str(step)
        write(folder, old)
        (folder / "notes").write_text("mine")
        was_killed = killed_at(step, lambda folder=folder: write(folder, new))
        found = contents(whole_version(folder))
        found.pop("notes", None)
        outcomes.append([old, new].index(found))
        write(folder, new)
        assert contents(whole_version(folder)) == new | {"notes": "mine"}
        if not was_killed:
            break
    assert outcomes == sorted(outcomes)
    assert (outcomes.count(0) > 10, outcomes[-1]) == (True, 1)


@pytest.mark.parametrize(
    "output",
    [
        "frames/1.jpg",
        "frames/new/boxes.csv",
        "other/../frames/2.jpg",
        "alias/boxes.csv",
        "hard.jpg",
        "soft.jpg",
        "other/labels.txt",
        "masks/new.png",
    ],
)
def test_no_path_or_link_leads_an_output_onto_an_input(tmp_path, output):
    frames = tmp_path / "frames"
    for name in ("frames/1.jpg", "other/labels.txt", "other/free.txt", "masks/1.png"):
        write_file(tmp_path / name, "input")
    (tmp_path / "alias").symlink_to(frames)
    (tmp_path / "hard.jpg").hardlink_to(frames / "1.jpg")
    (tmp_path / "soft.jpg").symlink_to(frames / "1.jpg")
    (frames / "groundtruth.txt").symlink_to(tmp_path / "other/labels.txt")
    (frames / "masks").symlink_to(tmp_path / "masks")
    (frames / "loop").symlink_to(frames)
    protect_inputs([frames, None], [tmp_path / "other/free.txt", tmp_path / "frames.csv", None])
    with pytest.raises(InputError, match="the input"):
        protect_inputs([frames], [tmp_path / output])


def test_two_outputs_cannot_share_a_file(tmp_path):
    with pytest.raises(InputError, match="named twice"):
        protect_inputs([], [tmp_path / "a.mp4", tmp_path / "b" / ".." / "a.mp4"])
