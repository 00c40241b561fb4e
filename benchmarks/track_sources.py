"""CPU time for a frame of `track` from each kind of source, against tracking arrays in memory."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from tracker_ros import Tracker
from tracker_ros.evaluation.benchmark.clip import Clip
from tracker_ros.media.opening import open_source

sys.path.append(str(Path(__file__).parents[1] / "test"))
from drawn import compress, encode
from filmed import film, record


def write_sources(folder, images):
    for suffix in ("jpg", "png"):
        (folder / suffix).mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(folder / suffix / f"{index}.{suffix}"), image)
    return {
        "H.264": film(folder / "video.mp4", images, preset="ultrafast", g="250"),
        "JPEG folder": folder / "jpg",
        "PNG folder": folder / "png",
        "raw bag": record(folder / "raw", list(map(encode, images))),
        "JPEG bag": record(folder / "jpeg", list(map(compress, images))),
    }


def milliseconds(frames, box):
    """Of all threads, and of the one that tracks."""
    tracker = Tracker(backend="cpu")
    started = np.array([time.process_time(), time.thread_time()])
    tracker.init(next(frames), box)
    count = 1 + len([tracker.update(frame) for frame in frames])
    return 1000 * ([time.process_time(), time.thread_time()] - started) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=30)
    count = parser.parse_args().frames
    cv2.setNumThreads(1)
    for size in ("480p", "4k"):
        clip = Clip(size, False)
        images, box = [clip.image(index) for index in range(count)], clip.box(0)
        with tempfile.TemporaryDirectory() as folder:
            sources = write_sources(Path(folder), images)
            milliseconds(iter(images), box)  # Warms the caches.
            floor = milliseconds(iter(images), box)[0]
            print(f"{size}: arrays take {floor:.1f} ms. Ratios for all threads, and the tracker's:")
            for name, path in sources.items():
                frames = (frame for _, frame in open_source(str(path)).frames())
                total, own = milliseconds(frames, box) / floor
                print(f"  {name:12} {total:5.1f} {own:5.1f}")


if __name__ == "__main__":
    main()
