"""Tells from what a user typed which kind of source it is."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from tracker_ros.errors import InputError
from tracker_ros.media.bag_files import METADATA
from tracker_ros.media.bags import Bag, is_bag
from tracker_ros.media.source import Source
from tracker_ros.media.video import open_recording
from tracker_ros.media.video_stream import VideoStream
from tracker_ros.media.webcam import Webcam

MOST_AHEAD = 8
"""Images decoded at a time. A 4K one takes 5 to 20 times as long as tracking in it."""


def open_source(text: str, topic: str | None = None) -> Source:
    path = _local(text)
    exists = os.path.exists(path)
    if exists and is_bag(path):
        return Bag(path, topic)
    if topic and exists:
        raise InputError(f"{path} is not a bag, so it has no topics")
    if not exists and re.match(r"(?!file:)[a-zA-Z][a-zA-Z0-9+]*://", text):
        return VideoStream(text)
    if not exists and text.isdecimal():
        return Webcam(int(text))
    if exists and path.is_char_device():
        return Webcam(str(path))
    return open_recording(path, min(os.cpu_count() or 1, MOST_AHEAD))


def files_of(text: str) -> Path:
    """What no output may touch: the source, or the whole bag that it is a part of."""
    path = _local(text)
    is_part = os.path.isfile(path) and is_bag(path) and (path.parent / METADATA).is_file()
    return path.parent if is_part else path


def _local(text: str) -> Path:
    return Path(unquote(text.removeprefix("file://")) if text.startswith("file://") else text)
