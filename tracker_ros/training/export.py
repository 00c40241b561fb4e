"""Turns a network into a model folder."""

from __future__ import annotations

import logging
import shutil
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm import weights
from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.media import scenes
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import MANIFEST, Model
from tracker_ros.runtime.self_check import Recorder
from tracker_ros.runtime.tensors import KEPT_PREFIX
from tracker_ros.trackers.registry import TRACKERS
from tracker_ros.training.card import write_card
from tracker_ros.training.onnx_files import write_graphs

log = logging.getLogger(__name__)


def export_model(
    kind: str,
    network: Any,
    provenance: dict[str, Any],
    out: Path,
    settings: dict[str, Any] | None = None,
    calibrated_in: Path | None = None,
) -> None:
    """Nothing in `out` changes until the whole model has been written and has run.

    `calibrated_in` is a folder with the same weights, whose decision still holds if it has one.
    """
    with tempfile.TemporaryDirectory() as temporary, torch.no_grad():
        folder, graphs = Path(temporary), network.eval().graphs()
        exact = {name: graph.exact for name, graph in graphs.items()}
        model = Model(folder, kind, exact, network.settings() | (settings or {}), provenance)
        write_graphs(network, graphs, model)
        written = {
            name: [
                out.removeprefix(KEPT_PREFIX)
                for out in graph.outputs
                if out.startswith(KEPT_PREFIX)
            ]
            for name, graph in graphs.items()
        }
        recorder = Recorder(CpuRuntime(model), written)
        _exercise(model, recorder)
        recorder.save(model.check_file)
        model.write_manifest()
        write_card(model)
        if calibrated_in and (decision := calibrated_in.expanduser() / weights.FILE).is_file():
            shutil.copyfile(decision, folder / weights.FILE)
        elif (stale := out / weights.FILE).is_file():
            log.warning("removing %s, which was fitted to the model that is replaced", stale)
            stale.unlink()
        out.mkdir(parents=True, exist_ok=True)
        # A copy that is cut short must not look like a model.
        (out / MANIFEST).unlink(missing_ok=True)
        for file in sorted(folder.iterdir(), key=lambda file: file.name == MANIFEST):
            shutil.copyfile(file, out / file.name)


def _exercise(model: Model, runtime: Runtime) -> None:
    """Makes every call that tracking makes, on two frames of the demo's clip."""
    first, later = (
        Frame(image, index * 3 * NOMINAL_PERIOD)
        for index, image in enumerate(islice(scenes.demo_clip(), 0, 4, 3))
    )
    box = scenes.demo_box(0)
    if model.kind == "identity":
        describer = Describer(model, runtime)
        features = describer.describe(first, box)
        filters = [features.own_descriptor(), *features.spread_over(first.bounds, box)]
        describer.describe(later, box, filters)
        describer.scan(later, box, filters)
    elif model.kind == "redetector":
        _exercise_redetector(model, runtime, first, later, box)
    else:
        tracker = TRACKERS[model.kind](model, runtime)
        state = tracker.start(first, box)
        tracker.learn(state, later, tracker.locate(state, later, box)[0])
        tracker.locate(state, later, box)


def _exercise_redetector(
    model: Model, runtime: Runtime, first: Frame, later: Frame, box: Box
) -> None:
    """Every graph of a folder gets an engine, so those that no search runs are checked too."""
    detector = Redetector(model, runtime)
    settings, view = detector.settings, detector.describe(first, box)
    sides = {"describe": settings.crop, "scan": settings.tile, "scan_small": settings.small_tile}
    for graph in model.graphs:
        crop = later.crop(box.grown(sides[graph] / settings.target), sides[graph])
        runtime.run(graph, crop=crop[None], views=[view] * settings.views)
