"""Reads a video file or a network camera, with its own times, and notes what is damaged."""

from __future__ import annotations

import errno
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import MAX_SIDE, Frame, check_size
from tracker_ros.media.ffmpeg import any_tags, logged_errors, pyav
from tracker_ros.media.source import Numbered, Source
from tracker_ros.media.video_damage import has_hole, transport_faults

TIMEOUT = 10.0
"""Seconds that a network camera may stay silent."""
NEW_CLOCK = 1.0
"""Seconds. A longer step back is where two recordings were joined."""
LEAST_STEP = 0.001
LIMITS = {"max_pixels": str(MAX_SIDE**2)}
LIVE_OPTIONS = {"rtsp_flags": "prefer_tcp", "fpsprobesize": "0"}
STRICT = {"err_detect": "explode"}
"""For codecs such as MJPEG, which otherwise patch a damaged frame up without marking it."""


class VideoStream(Source):
    """Times count from the first frame."""

    def __init__(self, place: Path | str) -> None:
        """A string is a URL."""
        self._av = av = pyav()
        self.is_live = isinstance(place, str)
        name = re.sub(r"(?<=://)[^/]*@|\?.*", "", place) if isinstance(place, str) else place
        super().__init__(name)
        self._path = place if isinstance(place, Path) else None
        try:
            with logged_errors() as errors:
                self._container = av.open(
                    # A relative name with a colon in it would be taken for a URL.
                    str(self._path.absolute()) if self._path else place,
                    options=LIMITS | (LIVE_OPTIONS if self.is_live else {}),
                    timeout=TIMEOUT if self.is_live else None,
                    **any_tags(),
                )
        except av.FFmpegError as error:
            raise InputError(f"{name}: not a readable video: {self._cause(error)}") from None
        self._format = self._container.format
        self._stream = stream = self._container.streams.best("video")
        # FFmpeg would play a text file as a terminal's screen.
        if stream is None or stream.codec_context is None or self._format.name == "tty":
            raise InputError(f"{name}: not a readable video: it holds no pictures")
        # Matroska's probing reads as far as damage near the start. Others warn of harmless things.
        self._early_errors = errors if "matroska" in self._format.name else []
        self._has_times = not self._format.flags & av.format.Flags.no_timestamps.value
        decoder = stream.codec_context
        decoder.options = LIMITS | (STRICT if decoder.codec.intra_only else {})
        # Threads add delay. They can also lose a frame's mark of damage, which is all that shows a
        # cut in a raw stream.
        decoder.thread_type = "AUTO" if self._has_times and not self.is_live else "NONE"
        self._time_base = stream.time_base
        self.length = stream.frames or None
        rate = (self._has_times and stream.average_rate) or stream.guessed_rate
        self.fps = float(rate or self.fps)
        self._number, self._stamp = -1, 0.0
        self._origin: float | None = None
        self._times: np.ndarray | None = None
        """Of all frames, after a seek."""

    def times(self) -> np.ndarray | None:
        """When each frame is shown, if the file says so. It reads the file through, undecoded."""
        with self._container:
            shown = [p.pts for p in self._packets() if p.size and not p.is_discard]
        if not shown or None in shown or self._format.name == "avi" or not self._has_times:
            return None
        return np.sort(shown) * float(self._time_base)

    def skip_to(self, number: int) -> None:
        super().skip_to(number)
        times = VideoStream(self._path).times() if number and self._path else None
        # Only a container with an index finds the key frame before a time.
        if times is not None and re.search("mp4|matroska", self._format.name):
            self._times = times
            ticks = round(times[min(number, len(times) - 1)] / self._stream.time_base)
            self._container.seek(ticks, stream=self._stream)

    def _read(self) -> Iterator[Numbered]:
        if self._format.name == "mpegts" and self._path and self._path.is_file():
            # Beforehand, so that the frames after a loss get their own numbers.
            times = VideoStream(self._path)._decoding_times()
            self.faults += transport_faults(self._path.stat().st_size, times)
        with self._container:
            for picture in self._pictures():
                if not self._advance(picture):
                    continue
                if picture.is_corrupt:
                    self._note("a damaged frame")
                if self._number >= self._first:
                    yield self._number, self._frame(picture)

    def _decoding_times(self) -> np.ndarray:
        with self._container:
            ticks = [packet.dts for packet in self._packets() if packet.dts is not None]
        return np.array(ticks) * float(self._time_base)

    def _pictures(self) -> Iterator[Any]:
        for packet in self._packets():
            try:
                yield from packet.decode()
            except self._av.FFmpegError:
                if not packet.is_discard:  # What leads up to a trim's start need not decode.
                    self._note("frames that cannot be decoded")

    def _packets(self) -> Iterator[Any]:
        """The video's. The last one is empty, and makes the decoder give up what it holds."""
        stream, count, end = self._stream, 0, 0
        packets, errors = self._container.demux(stream), self._early_errors
        while True:
            try:
                with logged_errors() as logged:
                    packet = next(packets, None)
            except self._av.FFmpegError as error:
                if not (self.is_live and error.errno == errno.EIO):  # The camera has hung up.
                    self._note(f"reading fails ({self._cause(error)})")
                packet = None
            for _, origin, text in errors + logged:
                if origin in (self._format.name, "") and not self.is_live:
                    self._note(f"lost data ({text.strip()})")
            if packet is None or (not packet.size and packet.dts is None):
                break
            if packet.is_corrupt or has_hole(packet):
                self._note("a damaged or cut-off frame")
            errors, count = [], count + 1
            end = max(end, (self._ticks(packet) or 0) + (packet.duration or 0))
            if packet.size:
                yield packet
        last = self._av.Packet()
        last.stream, last.time_base = stream, stream.time_base
        yield last
        # A healthy trim has fewer frames than it declares too, but it lasts as long as it says.
        # AVI's duration is estimated from the file's size, and its count is in ticks.
        declared = (stream.start_time or 0) + max(stream.duration or 0, stream.frames)
        missing = float((declared - end) * stream.time_base)
        if count < stream.frames and missing > 0.5 / self.fps:
            self.faults.append(f"it is {missing:.2f} s shorter than it declares")

    def _advance(self, picture: Any) -> bool:
        """Gives the picture its number and its stamp, unless damage has put it out of order."""
        shown, period = self._time_of(picture), 1 / self.fps
        if self._times is not None and shown is not None:
            self._number = int(np.abs(self._times - shown).argmin())
            self._stamp = shown - self._times[0]
            return True
        stamp = following = self._stamp + period if self._number >= 0 else 0.0
        if shown is not None:
            if self._origin is None or shown - self._origin < self._stamp - NEW_CLOCK:
                self._origin = shown - following
            stamp = shown - self._origin
        if self._number >= 0 and stamp <= self._stamp:
            if self.faults:
                return False
            stamp = self._stamp + LEAST_STEP
        missed = round((stamp - following) / period) if self.faults else 0
        self._number, self._stamp = self._number + 1 + max(missed, 0), stamp
        return True

    def _time_of(self, picture: Any) -> float | None:
        if not self._has_times or self._format.name == "mpjpeg":
            return time.monotonic() if self.is_live else None
        ticks = self._ticks(picture)
        return None if ticks is None else float(ticks * self._time_base)

    def _ticks(self, item: Any) -> int | None:
        """Of a packet or a picture. AVI stores only the times of decoding."""
        return item.dts if self._format.name == "avi" else item.pts

    def _frame(self, picture: Any) -> Frame:
        check_size(picture.width, picture.height)
        components = picture.format.components
        is_wide_grey = len(components) == 1 and components[0].bits > 8
        pixels = picture.to_ndarray(format="gray16le" if is_wide_grey else "bgr24")
        # A phone stores its videos as its sensor lies, and says how to turn them.
        pixels = np.ascontiguousarray(np.rot90(pixels, round(picture.rotation / 90)))
        return self._from_array(pixels, self._stamp)

    def _note(self, fault: str) -> None:
        if self._number >= 0:
            self.faults.append(f"{fault} near {self._stamp:.1f} s")
        elif not self.is_live:  # A camera is joined between its key frames.
            self.faults.append(f"{fault} at the start")

    def _cause(self, error: Any) -> str:
        is_timeout = isinstance(error, self._av.error.ExitError)
        return f"no data for {TIMEOUT:g} s" if is_timeout else str(error.strerror)
