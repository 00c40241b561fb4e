import http.server
import socket
import sys
import threading
import time
from contextlib import suppress
from itertools import pairwise

import cv2
import numpy as np
import pytest
from filmed import film, packet_starts, trim, turn

from tracker_ros import InputError, TrackerError
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.media import video_stream
from tracker_ros.media.opening import open_source
from tracker_ros.media.video import Video, whole_bgr
from tracker_ros.media.video_writer import VideoWriter

COUNT = 60
UNEVEN = np.cumsum([0, *[1 / 30] * 30, *[0.1] * (COUNT - 31)])
KINDS = {
    "h264.mp4": {},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "h264.mkv": {},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "h264.ts": {},
    "raw.h264": {},
    "vp9.webm": {"codec": "libvpx-vp9", "deadline": "realtime", "b": "1M"},
    "vp8.webm": {"codec": "libvpx", "deadline": "realtime", "b": "1M"},
}


def images():
    """Each shows its index as eight bars along its top, a bit each."""
    noise = cv2.blur(np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8), (3, 3))
    frames = [np.roll(noise, 2 * index, axis=1) for index in range(COUNT)]
    for index, frame in enumerate(frames):
        frame[:32] = 255 * np.repeat(np.unpackbits(np.uint8(index)), 16)[:, None]
    return frames


def index_of(bgr):
    return int(np.packbits(bgr[8, 8::16, 1] > 127)[0])


def read(place):
    source = open_source(str(place))
    rows = [(n, frame.stamp, index_of(whole_bgr(frame))) for n, frame in source.frames()]
    return (*map(list, zip(*rows, strict=True)), source)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {name: film(folder / name, images(), **how) for name, how in KINDS.items()}


@pytest.mark.parametrize("name", KINDS)
def test_a_healthy_video_gives_every_frame_at_its_time(videos, name):
    numbers, stamps, shown, source = read(videos[name])
    assert numbers == shown == list(range(COUNT))
    assert stamps == pytest.approx(np.arange(COUNT) / 30, abs=1e-3)
    assert source.faults == []
    for first in (1, 15, 29, 58, 70):
        part = Video(videos[name]).part(first, 3)
        assert list(map(index_of, part)) == numbers[first : first + 3]


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg4.mp4", "h264.mkv", "h264.ts", "mjpeg.avi"])
def test_damage_costs_only_the_frames_near_it_and_is_reported(videos, tmp_path, name):
    data, start = videos[name].read_bytes(), packet_starts(videos[name])[30]
    (tmp_path / name).write_bytes(data[:start] + bytes(512) + data[start + 512 :])
    numbers, stamps, shown, source = read(tmp_path / name)
    assert numbers[:25] == shown[:25] == list(range(25))
    assert (numbers[-1], shown[-1], stamps[-1]) == pytest.approx((59, 59, 59 / 30), abs=1e-3)
    with pytest.raises(InputError, match=r"could not be read in full: .* near (0\.[89]|1\.\d) s"):
        source.raise_faults()
    with pytest.raises(InputError, match="could not be read in full"):
        list(Video(tmp_path / name))


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mjpeg.avi"])
@pytest.mark.parametrize("beyond", [-8, 0, 20])
def test_a_cut_video_is_read_as_far_as_it_goes(videos, tmp_path, name, beyond):
    end = packet_starts(videos[name])[45] + beyond
    (tmp_path / name).write_bytes(videos[name].read_bytes()[:end])
    numbers, _, shown, source = read(tmp_path / name)
    assert numbers[:40] == shown[:40] == list(range(40))
    assert source.faults


def test_a_raw_stream_that_is_cut_inside_a_frame_is_reported(videos, tmp_path):
    data, starts = videos["raw.h264"].read_bytes(), packet_starts(videos["raw.h264"])
    for start, end in pairwise(starts[10:40]):
        (tmp_path / "cut.h264").write_bytes(data[: (start + end) // 2])
        assert end - start < 100 or read(tmp_path / "cut.h264")[3].faults


def test_one_frame_that_an_avi_loses_without_a_word_is_reported(videos, tmp_path):
    data, start = videos["mjpeg.avi"].read_bytes(), packet_starts(videos["mjpeg.avi"])[30]
    (tmp_path / "a.avi").write_bytes(data[: start - 8] + bytes(16) + data[start + 8 :])
    assert read(tmp_path / "a.avi")[3].faults == ["it is 0.03 s shorter than it declares"]


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.avi", "vp9.webm", "vp8.webm"])
def test_zeros_inside_a_frame_are_reported_though_they_decode(videos, tmp_path, name):
    data, start = videos[name].read_bytes(), packet_starts(videos[name])[30]
    for at in range(start + 200, start + 3000, 400):
        (tmp_path / name).write_bytes(data[:at] + bytes(512) + data[at + 512 :])
        assert read(tmp_path / name)[3].faults


def test_frames_that_mpeg_ts_loses_without_a_word_are_reported(tmp_path):
    path = film(tmp_path / "a.ts", images(), "mpeg2video")
    data, starts = path.read_bytes(), packet_starts(path)

    def count(first, last):
        return sum(data[at + 1] & 0x1F == 1 for at in range(starts[first], starts[last], 188))

    # With 16 of the video's packets gone, their counter goes on as if none were.
    first, last = next((a, b) for a in range(20, 40) for b in range(a, 50) if count(a, b) == 16)
    path.write_bytes(data[: starts[first]] + data[starts[last] :])
    numbers, _, _, source = read(path)
    assert numbers == [*range(first), *range(last, COUNT)]
    assert f"missing frames near {(first - 1) / 30:.1f} s" in source.faults
    path.write_bytes(data[: starts[45] + 50])
    assert read(path)[3].faults == ["it is cut off"]
    assert read(film(tmp_path / "uneven.ts", images(), times=UNEVEN))[3].faults == []


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.avi"])
def test_tags_that_are_not_utf_8_do_no_harm(videos, tmp_path, name):
    (tmp_path / name).write_bytes(videos[name].read_bytes().replace(b"Lavf", b"L\xe9\xfff"))
    _, _, shown, source = read(tmp_path / name)
    assert (shown, source.faults) == (list(range(COUNT)), [])


@pytest.mark.parametrize("options", [{}, {"x264-params": "open-gop=1:b-adapt=0"}])
def test_a_trim_that_declares_more_frames_than_it_shows_is_healthy(tmp_path, options):
    trimmed = trim(film(tmp_path / "a.mp4", images(), **options), tmp_path / "b.mp4", 0.7)
    numbers, stamps, shown, source = read(trimmed)
    assert source.length > len(numbers)
    assert (shown, numbers, stamps[0]) == (list(range(21, COUNT)), list(range(39)), 0)
    assert source.faults == []
    assert list(map(index_of, Video(trimmed).part(4, 2))) == [25, 26]


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv"])
def test_a_variable_rate_keeps_its_times_everywhere(tmp_path, name):
    numbers, stamps, _, source = read(film(tmp_path / name, images(), times=UNEVEN))
    assert (numbers, source.faults) == (list(range(COUNT)), [])
    assert stamps == pytest.approx(UNEVEN, abs=1e-3)
    assert list(map(index_of, Video(tmp_path / name).part(40, 2))) == [40, 41]
    (tmp_path / "groundtruth.txt").write_text("1,1,9,9\n" * COUNT)
    assert find_sequences(tmp_path)[0].stamp(40) == pytest.approx(UNEVEN[40], abs=1e-3)


def test_joined_recordings_never_run_backwards(videos, tmp_path):
    (tmp_path / "twice.ts").write_bytes(videos["h264.ts"].read_bytes() * 2)
    assert read(tmp_path / "twice.ts")[1] == pytest.approx(np.arange(2 * COUNT) / 30, abs=1e-3)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phones_video_is_turned_as_opencv_turns_it(tmp_path, degrees):
    path = turn(film(tmp_path / "a.mp4", images()[:2]), degrees)
    expected = cv2.VideoCapture(str(path)).read()[1]
    assert expected.shape[0] == (96 if degrees == 180 else 128)
    assert np.abs(next(iter(Video(path))).astype(int) - expected).mean() < 2


def test_a_thermal_video_keeps_its_contrast(tmp_path):
    wide = [image[..., 0].astype(np.uint16) + 30000 for image in images()[:2]]
    assert np.ptp(next(iter(Video(film(tmp_path / "a.mkv", wide, "ffv1", None, "gray16le"))))) > 150


@pytest.mark.parametrize("name", ["notes.txt", "empty.mp4", "a:b.mp4"])
def test_what_is_no_video_gets_one_line(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("" if "empty" in name else "1,2,3,4\n" * 500)
    with pytest.raises(InputError, match=r"not a readable video: (Invalid data|it holds no)"):
        open_source(name)


def test_without_pyav_the_fix_is_named_and_folders_still_work(videos, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(TrackerError, match="pip install av"):
        open_source(str(videos["h264.mp4"]))
    cv2.imwrite(str(tmp_path / "1.png"), images()[7])
    assert read(tmp_path)[2] == [7]


class Camera(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for image in images()[:10]:
                jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                time.sleep(0.1)

    def log_message(self, *_):
        pass


def test_a_network_camera_is_stamped_as_its_frames_arrive(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        numbers, stamps, shown, source = read(f"http://127.0.0.1:{server.server_port}/stream")
    assert (numbers, shown, source.faults) == (list(range(10)), list(range(10)), [])
    assert stamps[-1] > 9 / 25 + 0.01  # FFmpeg makes up a rate of 25 for such a stream.


def test_a_silent_camera_is_given_up_without_showing_its_password(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(video_stream, "TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(InputError) as caught:
        open_source(f"http://me:secret@127.0.0.1:{server.getsockname()[1]}/a?key=secret")
    assert "no data for 0.2 s" in str(caught.value)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.avi"])
def test_a_written_video_has_every_frame_at_its_time(tmp_path, name):
    with VideoWriter(tmp_path / name, 30) as writer:
        for image, stamp in zip(images(), UNEVEN, strict=True):
            writer.write(image[:95, :127], 1e9 + stamp)
    _, stamps, shown, source = read(tmp_path / name)
    assert (shown, source.faults) == (list(range(COUNT)), [])
    assert stamps == pytest.approx(UNEVEN, abs=2e-3)
