"""The CPU time of decoding an image and tracking in it, for each encoding, as a ratio to bgr8.

python benchmarks/encoding_cost.py [--all] [--tracker NAME] [--frames N] [--rate HZ] [ENCODING ...]

At the default 20 Hz the tracker looks at every frame, so that all encodings get the same work.
Exits with 1 if, at 4K, a raw encoding costs over 1.3 times bgr8 or a JPEG over 3 times.
"""

import argparse
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

import tracker_ros
from tracker_ros.camera.encodings import Decoder, image_bounds
from tracker_ros.camera.layouts import LAYOUTS
from tracker_ros.evaluation.benchmark.clip import Clip
from tracker_ros.evaluation.benchmark.timing import WARM_UP
from tracker_ros.trackers.registry import DEFAULT_TRACKER

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import drawn

JPEGS = {"jpeg80": 80, "jpeg95": 95}
ONE_OF_A_KIND = [
    *("rgb8", "bgra8", "mono8", "yuyv", "nv12", "nv24", "bayer_rggb8", "bayer_rggb16"),
    *("mono16", "rgb16", "32fc1", "32fc3", "64fc4", *JPEGS),
]
CLIPS = {"480p": ("480p", False), "4K, 64 px target": ("4k", False), "4K, 288 px": ("4k", True)}
MOST_RAW, MOST_JPEG = 1.3, 3.0


class Camera:
    """Encodes the whole picture once, and after that only the rows where the target moves."""

    def __init__(self, clip, encoding):
        self._clip, self._encoding = clip, encoding
        self._still = self._encoded(clip.image(0))

    def message(self, index):
        image = self._clip.image(index)
        if self._encoding in JPEGS:
            return self._encoded(image)
        first, now = self._clip.box(0), self._clip.box(index)
        top = 2 * int(min(first.y, now.y) / 2 - 2)
        bottom = 2 * int((max(first.y, now.y) + now.h) / 2 + 2)
        band, data = self._encoded(image[top:bottom]), bytearray(self._still.data)
        size, extra = band.height * band.step, LAYOUTS[self._encoding].rows - 1
        for row, part in ((top, band.data[:size]), (len(image) + extra * top, band.data[size:])):
            data[int(row) * band.step : int(row) * band.step + len(part)] = part
        return SimpleNamespace(**vars(self._still) | {"data": data})

    def _encoded(self, image):
        if quality := JPEGS.get(self._encoding):
            data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
            return SimpleNamespace(format="jpeg", data=data)
        if not self._encoding[0].isdigit():
            return drawn.encode(image, self._encoding)
        layout = LAYOUTS[self._encoding]
        values = image[..., ([1], [1, 1], [0, 1, 2], [0, 1, 2, 1])[layout.channels - 1]]
        values = values // 2 if layout.dtype == "i1" else values
        return drawn.raw_fields(values.astype(layout.dtype), self._encoding, image.shape[1::-1])


def measure(name, clip, encoding, frames, rate):
    """Mean seconds a frame for bgr8 and for `encoding`, which take turns under the same load."""
    cameras, decoders = [Camera(clip, "bgr8"), Camera(clip, encoding)], [Decoder(), Decoder()]
    seconds = np.zeros((WARM_UP + frames, 2))
    with (
        closing(tracker_ros.create(name, backend="cpu")) as first,
        closing(tracker_ros.create(name, backend="cpu")) as second,
    ):
        for index in range(len(seconds)):
            messages, box = [camera.message(index) for camera in cameras], clip.box(index)
            # Whichever goes first finds the caches colder.
            for turn in (index // 3 % 2, 1 - index // 3 % 2):
                tracker, started = (first, second)[turn], time.process_time()
                image_bounds(messages[turn])
                target = None if index else box
                frame = decoders[turn].decode(messages[turn], index / rate, target)
                found = (tracker.update(frame) if index else tracker.init(frame, box)).box
                seconds[index, turn] = time.process_time() - started
                del frame  # Or the next turn would pay for freeing this image.
                if not (found and found.overlap(box) > 0.5):
                    raise SystemExit(f"the target was lost in {encoding}, so the times say nothing")
    return seconds[WARM_UP:].mean(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("encodings", nargs="*", default=ONE_OF_A_KIND)
    parser.add_argument("--all", action="store_true", help="every encoding, not one of each kind")
    parser.add_argument("--tracker", default=DEFAULT_TRACKER)
    parser.add_argument("--frames", type=int, default=24)
    parser.add_argument("--rate", type=float, default=20, help="in Hz")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    clips, too_slow = [Clip(*options) for options in CLIPS.values()], []
    print("| encoding |", " | ".join(CLIPS), "|\n|---|---|---|---|")
    for encoding in [*LAYOUTS, *JPEGS] if args.all else map(str.lower, args.encodings):
        times = [measure(args.tracker, clip, encoding, args.frames, args.rate) for clip in clips]
        cells = (f"{own / base:.2f} ({1000 * (own - base):+.1f} ms)" for base, own in times)
        print(f"| {encoding} |", " | ".join(cells), "|", flush=True)
        most = MOST_JPEG if encoding in JPEGS else MOST_RAW
        if any(own > most * base for base, own in times[1:]):
            too_slow.append(encoding)
    return f"too slow at 4K: {', '.join(too_slow)}" if too_slow else 0


if __name__ == "__main__":
    sys.exit(main())
