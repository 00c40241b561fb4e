"""The score gate's drawn scenes. Run this file to rewrite the baseline."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from drawn import SIZE, backdrop, scene
from names import SHIPPED_TRACKERS

import tracker_ros
from tracker_ros import Box
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import Sequence

BASELINE = Path(__file__).with_name("score_baseline.json")
RATE = 15.0
IMAGE = Box(0, 0, *SIZE)


@dataclass(frozen=True)
class Drawn(Sequence):
    path: tuple[Box, ...] = ()
    wall: Box | None = None

    def frames(self):
        for box in self.path:
            image = scene(box)
            if self.wall:
                x, y, w, h = self.wall
                image[y : y + h, x : x + w] = backdrop(200, 200, 9)[::-1][:h, :w]
            yield image


def drawn(name, path, wall=None):
    """The target counts as present while half of it shows."""
    labels = []
    for box in path:
        inside = box.intersection(IMAGE)
        hidden = inside.intersection(wall).area if wall else 0
        labels.append(inside if inside.area - hidden >= box.area / 2 else [np.nan] * 4)
    return Drawn(name, Path(), np.array(labels), rate=RATE, path=tuple(path), wall=wall)


SCENES = [
    drawn(
        "motion",
        [Box.around(70 + 0.7 * n * n, 190 + 30 * math.sin(n / 3), 56, 56) for n in range(20)],
    ),
    drawn("size", [Box.around(200 + 2 * n, 190, 48, 48).grown(1.025**n) for n in range(20)]),
    drawn(
        "occlusion",
        [Box.around(120 + 9 * n, 200, 56, 56) for n in range(28)],
        wall=Box(190, 120, 80, 160),
    ),
    drawn(
        "exit and return",
        [Box.around(400 + 12 * n, 200, 56, 56) for n in range(12)]
        + [Box.around(-20 + 10 * n, 240, 56, 56) for n in range(20)],
    ),
]


def scores(name):
    """The F-score counts both a loose box and a wrong answer to whether the target is there."""
    trackers = {name: tracker_ros.create(name, backend="cpu")}
    return {each.name: round(run_sequence(each, trackers)[name].f_score(), 3) for each in SCENES}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    text = json.dumps({name: scores(name) for name in SHIPPED_TRACKERS}, indent=2)
    BASELINE.write_text(text + "\n")
    print(text)
