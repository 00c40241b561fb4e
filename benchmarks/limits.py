"""How small, fast or near a target may be: the share of clips that end with the box on it.

python benchmarks/limits.py SEQUENCES [--tracker NAME]

Each clip is the first two seconds of a labelled sequence: shrunk, with frames left out, or zoomed.
"""

import argparse
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import tracker_ros
from tracker_ros import Box
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.trackers.registry import DEFAULT_TRACKER

FRAMES, RATE, ON_TARGET = 61, 30, 0.3


def shrunk(clip, pixels):
    factor = min(pixels / clip[0][1].size, 1)
    for image, box, stamp in clip:
        small = cv2.resize(image, None, None, factor, factor, cv2.INTER_AREA)
        yield small, box.rescaled(factor, factor), stamp


def thinned(clip, rate):
    return iter(clip[:: RATE // rate])


def approached(clip, heights):
    """The target comes to the middle, and grows to so many image heights."""
    height, width = clip[0][0].shape[:2]
    last = heights * height / clip[-1][1].h
    for share, (image, box, stamp) in zip(np.linspace(0, 1, len(clip)), clip, strict=True):
        zoom, centre = last**share, np.array(box.centre)
        x, y = centre + share * ((width / 2, height / 2) - centre) - zoom * centre
        near = cv2.warpAffine(image, np.array([[zoom, 0, x], [0, zoom, y]]), (width, height))
        seen = box.rescaled(zoom, zoom).shifted(x, y).intersection(Box(0, 0, width, height))
        yield near, seen, stamp


CHANGES = {
    "{} pixels": (shrunk, (24, 12, 8)),
    "{} Hz": (thinned, (30, 10, 5, 2)),
    "{} image heights": (approached, (0.8, 1.5)),
}


def is_kept(tracker, frames):
    try:
        tracker.init(*next(frames))
    except tracker_ros.InputError:  # The box has become too narrow.
        return False
    *_, (found, truth) = ((tracker.update(image, stamp).box, box) for image, box, stamp in frames)
    return bool(found) and found.overlap(truth) > ON_TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--tracker", default=DEFAULT_TRACKER)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    tracker, kept = tracker_ros.create(args.tracker, backend="cpu"), {}
    for sequence in find_sequences(args.sequences):
        labelled = islice(zip(sequence.frames(), sequence.boxes, strict=False), FRAMES)
        clip = [(image, Box(*box), index / RATE) for index, (image, box) in enumerate(labelled)]
        for title, (change, amounts) in CHANGES.items():
            for amount in amounts:
                result = is_kept(tracker, change(clip, amount))
                kept.setdefault(title.format(amount), []).append(result)
    for title, results in kept.items():
        print(f"{title:20} {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
