import numpy as np
import pytest
from drawn import compress, encode
from filmed import record

from tracker_ros import InputError
from tracker_ros.media.opening import open_source
from tracker_ros.media.video import whole_bgr

STORAGES = ["SQLITE3", "MCAP"]


def messages(indices):
    noise = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
    return [encode(np.vstack([np.full_like(noise, index), noise])) for index in indices]


def read(path):
    bag = open_source(str(path))
    return [int(whole_bgr(frame)[0, 0, 0]) for _, frame in bag.frames()], bag


def storage_of(bag):
    return next(path for path in bag.iterdir() if path.suffix != ".yaml")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_bag_reads_whole_as_a_lone_file_and_without_metadata(tmp_path, storage, compression):
    bag = record(tmp_path / "bag", messages(range(4)), storage, compression)
    outcomes = [read(bag), read(storage_of(bag))]
    (bag / "metadata.yaml").write_text("rosbag2_bagfile_information: {")
    outcomes.append(read(bag))
    (bag / "metadata.yaml").unlink()
    (bag / f"._{storage_of(bag).name}").touch()  # As a copy made on macOS has.
    outcomes.append(read(bag))
    assert [(shown, source.faults) for shown, source in outcomes] == [([0, 1, 2, 3], [])] * 4


@pytest.mark.parametrize(
    ("storage", "compression", "remedy"),
    [("MCAP", None, "mcap recover"), ("SQLITE3", None, ".recover"), ("MCAP", "FILE", "zstd -dc")],
)
def test_a_cut_bag_gets_one_line_that_says_what_to_do(tmp_path, storage, compression, remedy):
    bag = record(tmp_path / "bag", messages(range(20)), storage, compression)
    cut(storage_of(bag))
    with pytest.raises(InputError, match=f"^[^\n]*cut off or damaged[^\n]*{remedy}[^\n]*$"):
        read(bag)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_killed_recording_is_read_up_to_its_last_file(tmp_path, storage):
    (tmp_path / "bag").mkdir()
    for index, part in enumerate((8, 9, 10, 11)):
        file = storage_of(record(tmp_path / str(part), messages([index]), storage, first=index))
        last = file.rename(tmp_path / "bag" / f"bag_{part}{file.suffix}")
    cut(last)
    shown, bag = read(tmp_path / "bag")
    assert shown == [0, 1, 2]
    with pytest.raises(InputError, match=f"{last.name} is cut off"):
        bag.raise_faults()


def test_a_broken_image_is_skipped_and_reported(tmp_path):
    good, bad = (compress(np.full((16, 16, 3), 7, np.uint8), ".png", "png") for _ in range(2))
    bad.data = b"noise"
    bag = open_source(str(record(tmp_path / "bag", [good, bad, good])))
    assert [number for number, _ in bag.frames()] == [0, 2]
    with pytest.raises(InputError, match="image 1: "):
        bag.raise_faults()


def test_a_ros_1_bag_and_a_folder_of_several_bags_are_explained(tmp_path):
    for name in ("old.bag", "monday.mcap", "tuesday.mcap"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="rosbags-convert"):
        read(tmp_path / "old.bag")
    with pytest.raises(InputError, match=r"monday\.mcap, tuesday\.mcap"):
        read(tmp_path)
