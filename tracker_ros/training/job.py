"""From folders of data to a model folder."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import cv2
import torch

from tracker_ros.errors import InputError
from tracker_ros.training.corpus import load_corpus
from tracker_ros.training.export import export_model
from tracker_ros.training.loop import Run
from tracker_ros.training.networks import load_network, pretrained_network, stored_settings
from tracker_ros.training.recipes import RECIPES
from tracker_ros.training.scoring import add_scores

log = logging.getLogger(__name__)


def train_model(
    kind: str,
    data: list[Path],
    out: Path,
    *,
    source: str | None,
    steps: int | None,
    seed: int,
    terms: str,
    decoder: bool,
    threads: int | None,
    compiled: bool,
) -> None:
    """`source` is a model folder, `shipped`, or None for ImageNet weights."""
    recipe = RECIPES[kind] if decoder else RECIPES[kind].without_decoder()
    steps = recipe.steps if steps is None else steps
    if threads:
        torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    corpus, held_out = load_corpus(data)
    if not held_out:
        log.warning("there is too little data to hold any out, so nothing is validated")
    torch.manual_seed(seed)
    network, origin = _starting_network(kind, source, out)
    settings = stored_settings(kind, Path(source) if source and source != "shipped" else None)
    facts: dict[str, Any] = {
        "started_from": origin,
        "seed": seed,
        "data": {"folders": [folder.resolve().name for folder in data], **corpus.counts()},
    }
    if not decoder:
        facts["masked_decoder"] = "off"
    run = Run(network, recipe, out, seed, identity=facts | {"data": facts["data"]["folders"]})
    if run.done > steps:
        raise InputError(f"{out} has already been trained for {run.done} steps, more than {steps}")
    if compiled:
        run.compile()
    trained = run.train(corpus, held_out, steps)
    validation = run.log.last_validation() or "none"
    export_model(
        kind,
        trained,
        facts | {"terms": terms, "steps": steps, "validation": validation},
        out,
        settings,
    )
    if held_out and kind != "redetector":
        add_scores(kind, out, held_out)


def _starting_network(kind: str, source: str | None, out: Path) -> tuple[Any, dict[str, Any]]:
    if not source:
        return pretrained_network(kind)
    if Path(source).resolve() == out.resolve():
        raise InputError(f"{out} is named twice; the new model would overwrite the old one")
    network, origin = load_network(kind, None if source == "shipped" else Path(source))
    if kind == "cttrack":
        network.ensure_score_head()
    return network, origin
