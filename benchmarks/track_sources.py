"""CPU time for a frame of `track` from each kind of source, against tracking arrays in memory."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2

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
    tracker = Tracker(backend="cpu")
    started = time.process_time()
    tracker.init(next(frames), box)
    count = 1 + sum(tracker.update(frame).box is not None for frame in frames)
    return 1000 * (time.process_time() - started) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40)
    count = parser.parse_args().frames
    cv2.setNumThreads(1)
    for size in ("480p", "4k"):
        clip = Clip(size, False)
        images, box = [clip.image(index) for index in range(count)], clip.box(0)
        with tempfile.TemporaryDirectory() as folder:
            sources = write_sources(Path(folder), images)
            floor = min(milliseconds(iter(images), box) for _ in range(2))
            print(f"{size:5} {'arrays':12} {floor:6.1f} ms")
            for name, path in sources.items():
                cost = milliseconds((frame for _, frame in open_source(str(path)).frames()), box)
                print(f"{size:5} {name:12} {cost:6.1f} ms {cost / floor:5.1f} times")


if __name__ == "__main__":
    main()
