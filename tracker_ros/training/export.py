"""Turns a network into a model folder, and a model folder back into a network."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from tracker_ros import scenes
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.networks import cacf, recrn, redetector
from tracker_ros.runtime.base import STATE_PREFIX, Runtime
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import Recorder
from tracker_ros.trackers.registry import TRACKERS
from tracker_ros.training.onnx_files import load_weights, write_graph

NETWORKS: dict[str, Callable[[], Any]] = {
    "cacf": cacf.Cacf,
    "recrn": recrn.Recrn,
    "redetector": redetector.Redetector,
}


def load_network(kind: str, folder: Path | None) -> tuple[Any, dict[str, Any]]:
    """The network with the weights of a model folder, or the shipped ones, and their provenance."""
    network = NETWORKS[kind]()
    if not network.state_dict():
        return network, {}
    model = Model.load(kind, folder)
    load_weights(network, model)
    return network, model.provenance


def export_model(kind: str, network: Any, provenance: dict[str, Any], out: Path) -> None:
    """Nothing in `out` changes until the whole model has been written and has run."""
    with tempfile.TemporaryDirectory() as temporary, torch.no_grad():
        folder, graphs = Path(temporary), network.eval().graphs()
        exact = {name: graph.exact for name, graph in graphs.items()}
        model = Model(folder, kind, exact, network.settings(), provenance)
        for name, graph in graphs.items():
            write_graph(network, graph, model.graph_file(name))
        written = {
            name: [
                out.removeprefix(STATE_PREFIX)
                for out in graph.outputs
                if out.startswith(STATE_PREFIX)
            ]
            for name, graph in graphs.items()
        }
        recorder = Recorder(CpuRuntime(model), written)
        _exercise(model, recorder)
        recorder.save(model.check_file)
        model.write_manifest()
        out.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            shutil.copyfile(file, out / file.name)


def _exercise(model: Model, runtime: Runtime) -> None:
    """Makes every call that tracking makes, on two frames of the demo's clip."""
    first, later = (
        Frame(image, index * 3 * NOMINAL_PERIOD)
        for index, image in enumerate(islice(scenes.demo_clip(), 0, 4, 3))
    )
    box = scenes.demo_box(0)
    if model.kind == "redetector":
        detector = Redetector(model, runtime)
        memory = Memory(detector.describe(first, box))
        detector.inspect(later, box, memory)
        detector.scan(later, box, memory)
    else:
        tracker = TRACKERS[model.kind](model, runtime)
        tracker.start(first, box)
        tracker.learn(later, tracker.locate(later, box)[0])
