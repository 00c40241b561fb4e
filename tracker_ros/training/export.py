"""Turns a network into a model folder."""

from __future__ import annotations

import json
import logging
import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from tracker_ros.errors import InputError
from tracker_ros.files.folders import replacing_files, whole_version
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm import weights
from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.media import scenes
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import CHECK, CHECKSUMS, MANIFEST, WEIGHTS, Model
from tracker_ros.runtime.self_check import Recorder
from tracker_ros.runtime.tensors import KEPT_PREFIX
from tracker_ros.trackers.registry import TRACKERS
from tracker_ros.trackers.segmenter import Segmenter
from tracker_ros.training.card import CARD, write_card
from tracker_ros.training.onnx_files import read_weights, write_graphs

log = logging.getLogger(__name__)
MODEL_FILES = MANIFEST, WEIGHTS, CHECK, CHECKSUMS, CARD, weights.FILE
"""Besides the graphs."""


def refuse_other_model(kind: str, out: Path, is_resuming: bool) -> None:
    """For `train`, before it starts: the only model that it may replace is its own run's."""
    if _holds_model(out) and not (is_resuming and Model.described_in(out).kind == kind):
        raise InputError(f"{out} holds another model; choose another --out")


def export_model(
    kind: str,
    network: Any,
    provenance: dict[str, Any],
    out: Path,
    settings: dict[str, Any] | None = None,
    calibrated_in: Path | None = None,
    may_replace: bool = True,
) -> None:
    """Nothing in `out` changes until the whole model has been written and has run.

    `calibrated_in` is a folder with the same weights, whose decision still holds if it has one.
    Without `may_replace`, a model in `out` gives way only to one with its weights and settings.
    """
    with replacing_files(out, _names_in(out)) as folder, torch.no_grad():
        graphs = network.eval().graphs()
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
        model.write_checksums()
        model.write_manifest()
        write_card(model)
        if calibrated_in and (decision := _decision(calibrated_in.expanduser())):
            shutil.copyfile(decision, folder / weights.FILE)
        if not may_replace and _holds_model(out) and not _loses_nothing(out, model):
            raise InputError(f"{out} holds another model; choose another --out, or add --replace")
        if not _decision(folder) and (stale := _decision(out)):
            log.warning("removing %s, which was fitted to the model that is replaced", stale)


def _names_in(folder: Path) -> set[str]:
    """The files that go with the folder's model."""
    names = set(MODEL_FILES)
    with suppress(InputError):
        names.update(file.name for file in Model.described_in(folder).network_files())
    return {name for name in names if Path(name).name == name}


def _holds_model(folder: Path) -> bool:
    """Another program's counts too, where its files could have the names of ours."""
    folder = whole_version(folder)
    return any((folder / name).exists() for name in MODEL_FILES) or any(folder.glob("*.onnx"))


def _decision(folder: Path) -> Path | None:
    path = whole_version(folder) / weights.FILE
    return path if path.is_file() else None


def _loses_nothing(folder: Path, new: Model) -> bool:
    try:
        old = Model.load(new.kind, folder)
        before, after = read_weights(old), read_weights(new)
    except InputError:
        return False
    fitted, kept = _decision(folder), _decision(new.folder)
    return (
        before.keys() == after.keys()
        and all(torch.equal(before[name], after[name]) for name in before)
        and old.settings.items() <= json.loads(json.dumps(new.settings)).items()
        and (not fitted or (kept is not None and fitted.read_bytes() == kept.read_bytes()))
    )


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
        if "point" in model.graphs:  # Of the last crop.
            Segmenter(runtime).point((model.settings["crop"] / 2,) * 2)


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
