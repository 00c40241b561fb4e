"""Drawn scenes, and image messages made without the code under test."""

from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from tracker_ros import Box
from tracker_ros.media import scenes

SIZE = 480, 320
START = Box(100, 150, 56, 56)
ROBOT = scenes.robot()
backdrop = cache(scenes.backdrop)


def scene(*boxes, size=SIZE, sprite=ROBOT, seed=3):
    image = backdrop(*size, seed).copy()
    for box in boxes:
        scenes.paste(image, sprite, box)
    return image


def walk(count, start=START, dx=3.0, dy=0.0):
    return [start.shifted(dx * step, dy * step) for step in range(count)]


def write_sequence(folder, boxes):
    folder.mkdir(parents=True)
    for index, box in enumerate(boxes):
        cv2.imwrite(str(folder / f"{index + 1}.jpg"), scene(box) if box else scene())
    rows = (",".join(map(str, box or ["nan"] * 4)) for box in boxes)
    (folder / "groundtruth.txt").write_text("\n".join(rows) + "\n")


def _yuv(bgr):
    b, g, r = np.moveaxis(bgr / 255, 2, 0)
    y = 16 + 65.481 * r + 128.553 * g + 24.966 * b
    u = 128 - 37.797 * r - 74.203 * g + 112 * b
    v = 128 + 112 * r - 93.786 * g - 18.214 * b
    return (np.rint(plane).astype(np.uint8) for plane in (y, u, v))


def _pixels(bgr, encoding):
    y, u, v = _yuv(bgr)
    if encoding in ("yuv422", "uyvy"):
        return np.dstack([u[:, ::2], y[:, ::2], v[:, ::2], y[:, 1::2]])
    if encoding in ("yuv422_yuy2", "yuyv"):
        return np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]])
    if encoding in ("nv21", "nv12", "nv24"):
        step = 1 if encoding == "nv24" else 2
        chroma = np.dstack([v, u] if encoding == "nv21" else [u, v])[::step, ::step]
        return np.vstack([y, chroma.reshape(-1, y.shape[1])])
    name = encoding.rstrip("0123456789")
    planes = dict(zip("bgra", (*cv2.split(bgr), np.full_like(y, 255)), strict=True))
    if name.startswith("bayer"):
        pixels = np.empty_like(y)
        for index, colour in enumerate(name[-4:]):
            cells = np.s_[index // 2 :: 2, index % 2 :: 2]
            pixels[cells] = planes[colour][cells]
    elif name == "mono":
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    else:
        pixels = np.dstack([planes[colour] for colour in name])
    return (pixels * (1000 / 255)).astype(np.uint16) if encoding.endswith("16") else pixels


def raw_fields(pixels, encoding, size, padding=0, big_endian=False):
    ordered = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        width=size[0],
        height=size[1],
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=int(big_endian),
        data=rows.tobytes(),
    )


def encode(bgr, encoding="bgr8", **layout):
    """The fields of a sensor_msgs/Image. 16-bit encodings use only 0..1000."""
    return raw_fields(_pixels(bgr, encoding), encoding, bgr.shape[1::-1], **layout)


def compress(bgr, suffix=".jpg", described="jpeg"):
    return SimpleNamespace(format=described, data=cv2.imencode(suffix, bgr)[1].tobytes())
