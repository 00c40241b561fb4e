"""Makes a network: from ImageNet weights, from a model folder, or from its authors' checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from tracker_ros.errors import InputError
from tracker_ros.networks import cacf, cfnet, cttrack, identity, recrn, redetector, siamfc
from tracker_ros.networks.sam2 import network as sam2
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.recrn import RecrnSettings
from tracker_ros.training import checkpoints
from tracker_ros.training.onnx_files import load_weights, read_weights

Provenance = dict[str, Any]
NETWORKS: dict[str, Callable[[], Any]] = {
    "cacf": cacf.Cacf,
    "recrn": recrn.Recrn,
    "siamfc": siamfc.MobileSiamfc,
    "cfnet": cfnet.Cfnet,
    "cttrack": cttrack.Cttrack,
    "identity": identity.IdentityFeatures,
    "redetector": redetector.Redetector,
}


def pretrained_network(kind: str) -> tuple[Any, Provenance]:
    network = NETWORKS[kind]()
    return network, {"weights": network.backbone.load_pretrained()}


def identity_network() -> tuple[Any, Provenance]:
    network = identity.IdentityFeatures()
    return network, {
        "weights": "ImageNet-pretrained MobileNetV3-Large, by Ross Wightman",
        "source": network.load_pretrained(),
        "licence": "Apache-2.0",
        "layers": "the first ones only, to stride 8",
        "training": "none: nothing was trained further",
        "data": "no other data was used",
    }


def load_network(kind: str, folder: Path | None) -> tuple[Any, Provenance]:
    """With the weights of a model folder, or the default ones."""
    if kind == "sam2":
        if folder:
            raise InputError(
                "sam2 is made from its published weights: use --checkpoint, not --from"
            )
        return sam2.Sam2(sam2.load_sam()), {"weights": sam2.PRETRAINED, "licence": "Apache-2.0"}
    if kind == "cacf":
        return cacf.Cacf(), {"weights": "none: the method is not trained"}
    model = Model.load(kind, folder)
    weights = read_weights(model)
    if kind == "recrn":  # Its weights fit any crop, but were trained for one.
        settings = model.settings_as(RecrnSettings)
        network = recrn.Recrn(settings.crop, settings.target)
    else:
        network = _shaped_like(kind, weights)
    load_weights(network, weights, model)
    return network, model.provenance


def stored_settings(kind: str, folder: Path | None) -> dict[str, Any]:
    """A folder's settings, which its owner may have changed, and which go with its weights."""
    return Model.load(kind, folder).settings if folder else {}


def import_network(kind: str, path: Path) -> tuple[Any, Provenance]:
    provenance = {"weights": path.resolve().name, "licence": "as their publishers state it"}
    if kind == "sam2":
        if not (path / "config.json").is_file():
            raise InputError(f"{path} must be a folder with config.json and model.safetensors")
        return sam2.Sam2(sam2.load_sam(path)), provenance
    if kind not in checkpoints.READERS:
        raise InputError(f"--checkpoint is for siamfc, cttrack and sam2; {kind} takes --from")
    weights = checkpoints.READERS[kind](path)
    network = siamfc.AlexSiamfc() if kind == "siamfc" else _shaped_like(kind, weights)
    checkpoints.load_exactly(network, weights, path)
    return network, provenance


def _shaped_like(kind: str, weights: dict[str, torch.Tensor]) -> Any:
    if kind == "siamfc" and "backbone.conv1.0.weight" in weights:
        return siamfc.AlexSiamfc()
    if kind == "cttrack":
        width = weights.get("backbone.cls_token", torch.zeros(0)).numel()
        sizes = {size.width: size for size in (cttrack.TINY, cttrack.BASE, cttrack.LARGE)}
        scored = any(name.startswith("score_head.") for name in weights)
        return cttrack.Cttrack(sizes.get(width, cttrack.BASE), scored)
    return NETWORKS[kind]()
