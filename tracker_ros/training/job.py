"""From folders of data to a model folder."""

from __future__ import annotations

from pathlib import Path

import cv2
import torch

from tracker_ros.networks.mobilenet import PRETRAINED
from tracker_ros.training.corpus import load_corpus
from tracker_ros.training.export import export_model, load_network
from tracker_ros.training.loop import train
from tracker_ros.training.recipes import RECIPES


def train_model(
    kind: str,
    data: list[Path],
    out: Path,
    *,
    source: str | None,
    steps: int | None,
    seed: int,
    threads: int | None,
    compiled: bool,
) -> None:
    """`source` is a model folder, `shipped`, or None for ImageNet weights."""
    recipe = RECIPES[kind]
    steps = recipe.steps if steps is None else steps
    if threads:
        torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    corpus = load_corpus(data)
    if source:
        network, origin = load_network(kind, None if source == "shipped" else Path(source))
    else:
        network, origin = recipe.network(), {"weights": PRETRAINED}
        network.backbone.load_pretrained()
    trained = train(network, recipe, corpus, out, steps=steps, seed=seed, compiled=compiled)
    provenance = {"started_from": origin, "steps": steps, "seed": seed, "data": corpus.counts()}
    export_model(kind, trained, provenance, out)
