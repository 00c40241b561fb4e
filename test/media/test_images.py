import cv2
import numpy as np
import pytest
from drawn import START, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tracker_ros import InputError
from tracker_ros.media.frame_names import in_order, list_frames
from tracker_ros.media.images import ImageFolder, image_size, read_image
from tracker_ros.media.video import Video


def frames_of(folder, names):
    for name in names:
        (folder / name).touch()
    return [path.name for path in list_frames(folder)]


@pytest.mark.parametrize(
    "stems",
    [
        "1.0 1.04 1.08 1.12 1.2",
        "t_9.96 t_10 t_10.5 t_10.75",
        "take1.1 take1.2 take1.9 take1.10 take1.11",
        "100.33000000 100.66000000 100.133000000 101.0",
        "f_2 F_9 f_10",
        "2024.01.02_10.59.59.5 2024.01.02_10.59.59.75 2024.01.02_11.00.00.0",
    ],
)
def test_frames_come_in_the_order_of_their_numbers(tmp_path, stems):
    names = [f"{stem}.jpg" for stem in stems.split()]
    assert frames_of(tmp_path, names) == names


@given(st.lists(st.integers(0, 10**7), unique=True))
def test_times_that_python_printed_sort_by_their_value(tmp_path_factory, milliseconds):
    paths = [tmp_path_factory.getbasetemp() / f"{each / 1000}.png" for each in milliseconds]
    assert in_order(paths) == sorted(paths, key=lambda path: float(path.stem))


@pytest.mark.parametrize(
    ("frames", "others"),
    [
        ("1.jpg 2.jpg", "1.png 2.png"),
        ("1.jpg 2.jpg", "1.png"),
        ("1.png 2.png", "1_mask.png 2_mask.png depth_1.tif depth_2.tif"),
        ("1.png 2.png", "preview.jpg success.png ._1.png"),
        ("1.jpg 2.png 3.JPG 4.jpeg", ""),
        ("a.jpg b.png", ""),
        ("1.png 2.png", "1_mask_1.png 1_mask_2.png 2_mask_1.png"),
        ("1.jpg 2.jpg", "1_0.png 1_1.png 2_0.png"),
        ("rgb_10.1.png rgb_10.2.png", "depth_10.11.png depth_10.21.png depth_10.31.png"),
        ("depth_1.png depth_2.png", "preview.png"),
        ("1_first.jpg 2.jpg 3.jpg", ""),
    ],
)
def test_only_the_frames_are_played(tmp_path, frames, others):
    assert frames_of(tmp_path, f"{frames} {others}".split()) == frames.split()


def test_two_cameras_in_one_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"such as 1_left\.png and 1_right\.png"):
        frames_of(tmp_path, [f"{n}_{side}.png" for n in (1, 2) for side in ("left", "right")])


@pytest.mark.parametrize(
    "names",
    ["left_10.png left_20.png right_11.png right_21.png", "cover_2024.jpg f_1.jpg f_2.jpg"],
)
def test_a_series_that_does_not_continue_the_one_before_is_refused(tmp_path, names):
    with pytest.raises(InputError, match="several series"):
        frames_of(tmp_path, names.split())


@pytest.mark.parametrize("previews", ["1_thumb.jpg 2_thumb.jpg", "2.jpg", "plot_1.jpg"])
def test_previews_are_not_played_in_place_of_the_frames(tmp_path, previews):
    with pytest.raises(InputError, match="several series"):
        frames_of(tmp_path, ["1.png", "2.png", *previews.split()])


@pytest.mark.parametrize(("suffix", "dtype"), [("png", np.uint16), ("tif", np.float32)])
def test_a_hot_object_does_not_darken_a_wide_frame(tmp_path, suffix, dtype):
    calm = scene(START)[..., 1].astype(dtype) + 20000
    hot = calm.copy()
    hot[:20, :20] = 60000
    for number, image in enumerate((calm, hot)):
        cv2.imwrite(str(tmp_path / f"{number}.{suffix}"), image)
    before, after = (image[40:].astype(int) for image in Video(tmp_path))
    assert np.ptp(before) > 150
    assert np.abs(after - before).mean() < 3


def declaring(side):
    data = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + side.to_bytes(2, "big") * 2 + data[at + 4 :]


@pytest.mark.parametrize("side", [9000, 12000, 30000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, monkeypatch, side):
    (tmp_path / "1.jpg").write_bytes(declaring(side))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match=r"1\.jpg: .* pixels"):
        list(Video(tmp_path))
    if side > 9000:
        with pytest.raises(InputError, match="pixels"):
            read_image(tmp_path / "1.jpg")


@pytest.mark.parametrize("ahead", [0, 2, 8])
def test_a_broken_image_costs_only_itself(tmp_path, ahead):
    data = cv2.imencode(".jpg", scene())[1].tobytes()
    for number, content in enumerate((data, data[:5000], b"", data)):
        (tmp_path / f"{number}.jpg").write_bytes(content)
    folder = ImageFolder(tmp_path, ahead)
    assert [(number, frame.stamp) for number, frame in folder.frames()] == [(0, 0), (3, 0.1)]
    with pytest.raises(InputError, match=r"1\.jpg: .*cut off; 2\.jpg: not a readable"):
        folder.raise_faults()


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "1.jpg", exif=exif)
    assert next(iter(Video(tmp_path))).shape[1::-1] == image_size(tmp_path / "1.jpg") == (20, 40)
