"""From folders of data to a model folder."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import torch

from tracker_ros.errors import InputError
from tracker_ros.files.folders import whole_version
from tracker_ros.files.inputs import protect_inputs
from tracker_ros.runtime.model import MANIFEST, SHIPPED, Model
from tracker_ros.training.batches import default_workers
from tracker_ros.training.corpus import load_corpus
from tracker_ros.training.export import export_model, refuse_other_model
from tracker_ros.training.loop import Run
from tracker_ros.training.loss_log import LOG, PLOT
from tracker_ros.training.networks import load_network, pretrained_network, stored_settings
from tracker_ros.training.recipes import RECIPES
from tracker_ros.training.run_state import CHECKPOINT
from tracker_ros.training.scoring import add_scores

log = logging.getLogger(__name__)


def train_model(
    kind: str,
    data: list[Path],
    out: Path,
    *,
    source: str | None,
    steps: int | None,
    batch_size: int | None,
    workers: int | None,
    seed: int,
    terms: str,
    decoder: bool,
    threads: int | None,
    compiled: bool,
) -> None:
    """`source` is a model folder, `shipped`, or None for ImageNet weights."""
    recipe = RECIPES[kind] if decoder else RECIPES[kind].without_decoder()
    recipe = replace(recipe, clips=batch_size or recipe.clips)
    steps = recipe.steps if steps is None else steps
    folder = Path(source).expanduser() if source and source != "shipped" else None
    protect_inputs([*data, folder, SHIPPED], [out, *(out / x for x in (CHECKPOINT, LOG, PLOT))])
    refuse_other_model(kind, out, is_resuming=(out / CHECKPOINT).exists())
    if threads:
        torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    corpus, held_out = load_corpus(data)
    if not held_out:
        log.warning("there is too little data to hold any out, so nothing is validated")
    torch.manual_seed(seed)
    network, origin = _starting_network(kind, folder) if source else pretrained_network(kind)
    settings = stored_settings(kind, folder)
    names = [path.resolve().name for path in data]
    facts: dict[str, Any] = {"started_from": origin, "seed": seed, "batch_size": recipe.clips}
    if not decoder:
        facts["masked_decoder"] = "off"
    identity = facts | {"data": names, "data_contents": corpus.fingerprint}
    run = Run(network, recipe, out, seed, identity)
    earlier = _earlier_facts(out, facts)
    is_finished = earlier.get("steps") == run.position.step == steps
    facts |= {"data": {"folders": names, **corpus.counts()}, "terms": terms, "steps": steps}
    if unchecked := run.position.unchecked_steps:
        if is_finished and unchecked == steps:
            log.warning("%s already has %d steps, and is left as it is", out, steps)
            return
        facts["first_steps"] = earlier.get("first_steps") or {
            "steps": unchecked,
            "note": "made by release 0.3.0, with another split and perhaps other data",
            **{key: earlier[key] for key in ("data", "terms") if key in earlier},
        }
    if compiled:
        run.compile()
    trained = run.train(corpus, held_out, steps, default_workers() if workers is None else workers)
    facts["validation"] = run.log.last_validation() or "none"
    _earlier_facts(out, facts)  # Hours may have passed.
    export_model(kind, trained, facts, out, settings, calibrated_in=out if is_finished else None)
    if held_out and kind != "redetector":
        add_scores(kind, out, held_out)


def _starting_network(kind: str, folder: Path | None) -> tuple[Any, dict[str, Any]]:
    network, origin = load_network(kind, folder)
    if kind == "cttrack":
        network.ensure_score_head()
    return network, origin


def _earlier_facts(out: Path, facts: dict[str, Any]) -> dict[str, Any]:
    """The provenance of the model that this run has already written, if it has."""
    if not (whole_version(out) / MANIFEST).exists():
        return {}
    earlier = Model.described_in(out).provenance
    if any(earlier.get(key) != facts[key] for key in ("started_from", "seed")):
        raise InputError(f"{out} holds another model; choose another --out")
    return earlier
