import struct
import tracemalloc
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from drawn import START, compress, encode, raw_fields, scene
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box, InputError
from tracker_ros.camera.encodings import Decoder, image_bounds
from tracker_ros.camera.layouts import LAYOUTS
from tracker_ros.frame import Frame

BAYER = [f"bayer_{order}" for order in ("rggb", "bggr", "gbrg", "grbg")]
COLOUR = [f"{name}{bits}" for name in ("bgr", "rgb", "bgra", "rgba", *BAYER) for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv21", "nv12", "nv24"]
PATCHES = np.array([[[0, 0, 255], [0, 255, 0]], [[255, 0, 0], [0, 0, 0]]], np.uint8)
CHART = PATCHES.repeat(16, 0).repeat(16, 1)


def decoded(message, decoder=None, target=None):
    frame = (decoder or Decoder()).decode(message, 0.0, target)
    return frame.crop(frame.bounds, int(frame.bounds.w), int(frame.bounds.h)).astype(int)


@pytest.mark.parametrize("encoding", COLOUR + YUV)
@pytest.mark.parametrize("layout", [{}, {"padding": 3, "big_endian": True}])
def test_every_encoding_keeps_its_colours(encoding, layout):
    if encoding == "nv24":
        layout = {}
    assert abs(decoded(encode(CHART, encoding, **layout))[8::16, 8::16] - PATCHES).max() < 15


@pytest.mark.parametrize("kind", ["8SC1", "16UC1", "16SC3", "32SC1", "32FC1", "64FC4", "8UC2"])
def test_generic_encodings_keep_dark_and_bright(kind):
    layout = LAYOUTS[kind.lower()]
    pixels = np.zeros((8, 8, layout.channels), layout.dtype)
    pixels[:, 4:] = 120
    image = decoded(raw_fields(pixels, kind, (8, 8)))
    assert image[:, 4:].min() - image[:, :4].max() >= 120


WINDOWS = st.builds(
    Box, st.floats(-90, 500), st.floats(-90, 340), st.floats(8, 400), st.floats(8, 400)
)
SMOOTH = cv2.GaussianBlur(scene(START), None, 6)


@pytest.mark.parametrize("encoding", [*YUV, "bayer_rggb8", "bayer_gbrg8", "bayer_grbg16", "rgba16"])
def test_a_crop_is_that_of_the_whole_image_converted(encoding):
    message = encode(SMOOTH, encoding, padding=0 if encoding == "nv24" else 1)
    frame, whole = Decoder().decode(message, 0), Frame(decoded(message).astype("u1"), 0)

    @given(WINDOWS, st.booleans())
    def check(window, is_mirrored):
        window = window._replace(w=-window.w) if is_mirrored else window
        errors = cv2.absdiff(frame.crop(window, 40, 24), whole.crop(window, 40, 24))
        assert errors.mean() < (3 if min(abs(window.w) / 40, window.h / 24) >= 3 else 0.1)

    check()
    assert cv2.absdiff(frame.thumbnail(72, 48), whole.thumbnail(72, 48)).mean() < 3


@pytest.mark.parametrize("encoding", ["bgr8", "yuyv", "nv21", "nv24", "bayer_bggr8", "bgr16"])
def test_a_large_image_is_never_copied(encoding):
    layout = LAYOUTS[encoding]
    pixels = np.zeros((int(2160 * layout.rows), 3840, layout.channels), layout.dtype)
    message = raw_fields(pixels, encoding, (3840, 2160), padding=2)
    tracemalloc.start()
    frame = Decoder().decode(message, 0)
    frame.thumbnail(72, 48), frame.crop(START, 128), frame.crop(START.grown(20), 128)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(message.data) / 4


@pytest.mark.parametrize("described", ["jpeg", "rgb8; jpeg compressed rgb8"])
def test_a_large_jpeg_is_decoded_as_finely_as_its_crops_need(described, monkeypatch):
    image = cv2.resize(SMOOTH, (1601, 1203))
    image[500:540, 800:840:2] = 255
    message = compress(image[..., ::-1] if "rgb8" in described else image, described=described)
    decoder, whole, widths, imdecode = Decoder(), Frame(image, 0), [], cv2.imdecode

    def noting(*args):
        widths.append((pixels := imdecode(*args)).shape[1])
        return pixels

    monkeypatch.setattr(cv2, "imdecode", noting)
    coarse, fine = Box(1000, 700, 400, 400), Box(790, 490, 100, 100)
    for window in (coarse, coarse, fine, coarse, fine):
        frame = decoder.decode(message, 0)
        assert frame.bounds == whole.bounds
        assert cv2.absdiff(frame.crop(window, 100), whole.crop(window, 100)).mean() < 3
    assert widths == [1601, 401, 401, 1601, 1601, 1601]


def test_a_small_hot_target_keeps_its_detail():
    pixels = np.random.default_rng(0).integers(7000, 7100, (400, 400)).astype(np.uint16)
    pixels[100:108, 100:104], pixels[100:108, 104:108] = 8000, 9000
    image = decoded(raw_fields(pixels, "mono16", (400, 400)), target=Box(100, 100, 8, 8))
    assert image[104, 106, 0] - image[104, 101, 0] > 80


@pytest.mark.parametrize(
    ("pixels", "suffix", "described"),
    [
        (CHART, ".jpg", "jpeg"),
        (CHART, ".png", "rgb8; png compressed bgr8"),
        (CHART[..., ::-1], ".png", "rgb8; png compressed rgb8"),
        (CHART[..., ::-1], ".tiff", "rgb8; tiff compressed "),
        (CHART, ".tiff", "bgr8; tiff compressed "),
        (CHART[..., ::-1].astype("u2") * 200, ".tiff", "rgb16; tiff compressed "),
        (cv2.cvtColor(CHART, cv2.COLOR_BGR2RGBA), ".tiff", "rgba8; tiff compressed "),
        (CHART, ".jpg", "bayer_rggb8; jpeg compressed bgr8"),
        (
            np.frombuffer(encode(CHART, "bayer_gbrg8").data, "u1").reshape(32, 32),
            ".png",
            "bayer_gbrg8; png compressed ",
        ),
    ],
)
def test_compressed_images_keep_their_colours(pixels, suffix, described):
    assert abs(decoded(compress(pixels, suffix, described))[8::16, 8::16] - PATCHES).max() < 15


def test_a_bayer_image_that_was_compressed_as_grey_stays_grey():
    stripes = np.tile(np.array([[20, 230]], np.uint8), (32, 16))
    image = decoded(compress(stripes, described="bayer_rggb8; jpeg compressed mono8"))
    assert abs(image - stripes[..., None]).max() < 8


@pytest.mark.parametrize(
    ("described", "named"),
    [("h264", "'h264' video"), ("bgr8; hevc", "hevc' video"), ("", "H.264 or H.265 video")],
)
def test_a_video_packet_is_refused_by_its_codec(described, named):
    with pytest.raises(InputError, match=named):
        image_bounds(SimpleNamespace(format=described, data=b"\0\0\0\1\x09\xf0" * 9))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"123"}, "3 bytes of data"),
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"width": 0, "height": 0}, "0x0"),
        ({"step": 5}, "step is 5"),
        ({"width": 8193}, "1 to 8192"),
        ({"width": 31, "encoding": "yuyv"}, "odd size"),
    ],
)
def test_a_broken_image_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        image_bounds(SimpleNamespace(**vars(encode(CHART)) | change))


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_jpeg_is_refused_by_its_header(side):
    message = compress(CHART)
    at = message.data.index(b"\xff\xc0") + 5
    message.data = message.data[:at] + struct.pack(">HH", side, side) + message.data[at + 4 :]
    with pytest.raises(InputError, match="8192"):
        image_bounds(message)


@given(st.sampled_from([".jpg", ".png"]), st.floats(0, 0.98))
def test_a_cut_off_image_is_never_shown(suffix, share):
    message = compress(scene(size=(64, 48)), suffix)
    message.data = message.data[: int(share * len(message.data))]
    with pytest.raises(InputError):
        decoded(message)


@given(
    st.sampled_from(sorted(LAYOUTS)), *[st.integers(0, 6)] * 2, st.integers(0, 200), st.booleans()
)
def test_any_header_gives_a_frame_or_a_clear_error(encoding, width, height, step, big):
    fields = {"width": width, "height": height, "step": step, "is_bigendian": big}
    try:
        image = decoded(SimpleNamespace(encoding=encoding, data=bytes(range(100)) * 20, **fields))
    except InputError:
        return
    assert image.shape == (height, width, 3)


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "mono8", "bayer_rggb8", "yuv422"])
def test_decoding_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge comes with a ROS installation")
    from sensor_msgs.msg import Image

    message = Image(**vars(encode(scene(), encoding)))
    assert abs(decoded(message) - bridge.CvBridge().imgmsg_to_cv2(message, "bgr8")).max() <= 1
