"""No command costs a file that was there before it."""

import csv
import random
import shutil
import signal

import pytest
from drawn import START, encode, scene, walk, write_sequence
from filmed import film, packet_starts, record
from mishaps import in_child, kill_at, starve

from tracker_ros.cli.main import main
from tracker_ros.media.images import ImageFolder
from tracker_ros.media.video import Video
from tracker_ros.runtime.model import SHIPPED, Model

BOX, FAST = "--box=100,150,56,56", ("--tracker=cacf", "--backend=cpu")
TRACK = "track", "data/walk", BOX, "--out=out/boxes.csv", "--overlay=out/boxes.mp4", *FAST
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sequence(tmp_path / "data" / "walk", walk(4))
    (tmp_path / "out").mkdir()
    for name in ("boxes.csv", "boxes.mp4", "keep.webm", "walk.txt", "success.png"):
        (tmp_path / "out" / name).write_text("earlier")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("track bag --out=bag/bag.db3", "input"),
        ("track bag/bag.db3 --out=bag/metadata.yaml", "input"),
        ("track data/walk --out=data/walk/2.jpg", "input"),
        ("track data/walk --overlay=data/walk/new.mp4", "input folder"),
        ("track in.mp4 --overlay=hard.mp4", "overwrite the input"),
        ("track file://in.mp4 --overlay=in.mp4", "overwrite the input"),
        ("track in.mp4 --evidence=hard.mp4", "overwrite the input"),
        ("track in.mp4 --out=out/boxes.csv --evidence=out/boxes.csv", "named twice"),
        ("track in.mp4 --model=model --out=model/weights.bin", "input"),
        ("track in.mp4 --out=out/boxes.csv --overlay=out/keep.webm", "ends in .mp4"),
        ("track in.mp4 --out=out/boxes.mp4 --overlay=out/boxes.mp4", "named twice"),
        ("track in.mp4 --out=out --overlay=out/boxes.mp4", "Is a directory"),
        ("demo --video=in.mp4 --out=hard.mp4", "overwrite the input"),
        ("bench --model=model --out=model/model.json", "input"),
        ("eval data --out=labels", "overwrite the input"),
        ("eval data --out=data/walk", "input folder"),
    ],
)
def test_a_harmful_output_is_refused_and_nothing_changes(tmp_path, capsys, command, cause):
    record(tmp_path / "bag", [encode(scene(START))], "SQLITE3")
    (tmp_path / "hard.mp4").hardlink_to(film(tmp_path / "in.mp4", [scene(START)], "mpeg4"))
    shutil.copytree(SHIPPED / "cacf", tmp_path / "model")
    (tmp_path / "labels").mkdir()
    labels = tmp_path / "data/walk/groundtruth.txt"
    labels.symlink_to(labels.rename(tmp_path / "labels/walk.txt"))
    before = files(tmp_path)
    box = [BOX] if command.startswith(("track", "demo")) else []
    assert main([*command.split(), *box, *FAST]) == 1
    assert cause in capsys.readouterr().err
    assert files(tmp_path) == before


def test_calibrate_writes_nothing_into_a_sequence(tmp_path, capsys):
    shutil.copytree(SHIPPED / "cacf", tmp_path / "data/walk/model")
    before = files(tmp_path)
    assert main(["calibrate", "cacf", "data", "--model=data/walk/model"]) == 1
    assert "input folder" in capsys.readouterr().err
    assert files(tmp_path) == before


def test_a_damaged_video_gives_its_rows_its_overlay_and_exit_code_1(tmp_path, capsys):
    video = film(tmp_path / "in.mp4", [scene(box) for box in walk(20)], "mpeg4")
    video.write_bytes(video.read_bytes()[: packet_starts(video)[12]])
    assert main(["track", "in.mp4", *TRACK[2:]]) == 1
    assert "could not be read in full" in capsys.readouterr().err
    rows = list(csv.DictReader((tmp_path / "out/boxes.csv").read_text().splitlines()))
    assert len(rows) == len(list(Video(tmp_path / "out/boxes.mp4"))) == 12


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_a_cameras_outputs_and_drops_a_recordings(
    tmp_path, monkeypatch, number, is_live
):
    def read(self, read=ImageFolder._read):
        yield from read(self)
        signal.raise_signal(number)

    monkeypatch.setattr(ImageFolder, "_read", read)
    monkeypatch.setattr(ImageFolder, "is_live", is_live)
    before = files(tmp_path)
    assert main(list(TRACK)) == 128 + number
    if is_live:
        assert len((tmp_path / "out/boxes.csv").read_text().splitlines()) == 5
        assert len(list(Video(tmp_path / "out/boxes.mp4"))) == 4
    else:
        assert files(tmp_path) == before


def test_giving_up_on_a_camera_before_its_first_frame_keeps_earlier_outputs(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFolder, "_read", lambda _: signal.raise_signal(signal.SIGINT))
    monkeypatch.setattr(ImageFolder, "is_live", True)
    before = files(tmp_path)
    assert main(list(TRACK)) == 130
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        TRACK,
        ("eval", "data", "--out=out", "--tracker=kcf"),
        pytest.param(("export", "cacf", "--out=out/model", "--replace"), marks=pytest.mark.slow),
    ],
    ids=lambda command: command[0],
)
def test_a_killed_or_starved_command_leaves_each_file_old_or_new(tmp_path, command):
    out, rng = tmp_path / "out", random.Random(0)
    shutil.copytree(SHIPPED / "siamfc", out / "model")
    shutil.copytree(out, tmp_path / "old")

    def outcome():
        model = Model.described_in(out / "model")
        found = {path: data for path, data in files(out).items() if "/." not in str(path)}
        found = {path: data for path, data in found.items() if path.parent.name != "model"}
        found["model"] = {p.name: p.read_bytes() for p in model.folder.iterdir() if p.is_file()}
        found["model"] = {k: v for k, v in found["model"].items() if "partial" not in k}
        shutil.rmtree(out)
        shutil.copytree(tmp_path / "old", out)
        return found

    old = outcome()
    assert main(list(command)) == 0
    new = outcome()
    assert new != old
    changed = [data for path, data in new.items() if data != old.get(path)]
    sizes = [len(x) for d in changed for x in (d.values() if isinstance(d, dict) else [d])]
    faults = [starve(max(sizes) - 1), starve(rng.randrange(max(sizes))), starve(0)]
    most = {"track": 14, "eval": 28, "export": 130}[command[0]]
    for number in (signal.SIGKILL, signal.SIGTERM):
        faults += [kill_at(step, number) for step in rng.sample(range(most), 3)]
    for index, fault in enumerate(faults):
        code, found = in_child(command, fault), outcome()
        assert code in ((1,) if index < 3 else (0, -signal.SIGKILL, 128 + signal.SIGTERM))
        assert all(found.get(path) in (old.get(path), new.get(path)) for path in found | old)
        assert code or found == new
