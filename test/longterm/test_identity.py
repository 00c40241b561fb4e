import gc
import tracemalloc

import numpy as np
from drawn import START, scene

import tracker_ros
from tracker_ros.frame import Frame
from tracker_ros.longterm.describer import View
from tracker_ros.longterm.identity import Identity
from tracker_ros.longterm.judge import NEW_BACKDROP, SAME_BACKDROP
from tracker_ros.trackers.base import Candidate

RNG = np.random.default_rng(0)
COMMON, TARGET, OTHER = RNG.normal(size=(3, 200))


def view(of):
    vector = 2 * COMMON + of + RNG.normal(0, 0.4, 200)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def strangers(count):
    return [view(RNG.normal(size=200)) for _ in range(count)]


def test_a_look_alike_scores_low_once_it_is_known():
    identity, look_alike = Identity(view(TARGET), 8, 32), 0.8 * TARGET + 0.6 * OTHER
    identity.learn([view(TARGET) for _ in range(5)], strangers(20))
    assert identity.similarity(view(look_alike)) > 0.6
    identity.learn([], [view(look_alike) for _ in range(4)])
    assert identity.similarity(view(look_alike)) < 0.3 < 0.7 < identity.similarity(view(TARGET))


def test_a_full_gallery_keeps_the_first_view_and_the_rare_ones():
    first, rare = view(TARGET), view(OTHER)
    identity = Identity(first, 8, 32)
    identity.learn([rare], strangers(100))
    identity.learn([view(TARGET) for _ in range(100)], [])
    cosines = identity.gallery_cosines(identity.centred(first))
    assert (len(cosines), cosines.argmax()) == (8, 0)
    assert identity.likeness(rare) > 0.85


def test_memory_stays_flat_among_twins_and_while_lost():
    tracker = tracker_ros.create("cacf", backend="cpu", lost_timeout=0)
    twins = [START.shifted(150, -100), START.shifted(250, 60)]
    images = [scene(START.shifted(n, 0), *twins) for n in (0, 3, 6, 3)] * 5 + [scene(*twins)] * 10
    tracker.init(images[0], START, 0.0)
    sizes, events = [], set()
    tracemalloc.start()
    for index, image in enumerate(images * 8, 1):
        events.add(tracker.update(image, index / 5).event)
        if index % len(images) == 0:
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert {"lost", "redetected"} <= events
    assert max(sizes[5:]) < max(sizes[2:5]) + 50_000


def observed(image, box=START):
    tracker = tracker_ros.create("cacf", backend="cpu")
    tracker.init(scene(START), START)
    candidate = Candidate(box, 1.0, box)
    return tracker._track._observer.observe(Frame(image, 0.0), [candidate])


def test_the_backdrop_has_changed_only_if_it_has_on_every_side():
    first, passed = observed(scene(START)).view, scene(START)
    passed[:, :128] = 30, 30, 200
    tinted = (scene(START) * (0.2, 0.4, 1.0)).astype(np.uint8)
    assert observed(passed).view.backdrop_change(first) < SAME_BACKDROP
    assert observed(tinted).view.backdrop_change(first) > NEW_BACKDROP
    assert observed(tinted).view.backdrop_change(View(first.descriptor)) == 0


def test_a_box_on_a_part_of_something_larger_is_not_prominent():
    band = scene(START)
    band[:] = band[:, 128:129]
    assert abs(observed(band).prominence) < 0.05
    assert observed(scene(START)).prominence > 0.2
