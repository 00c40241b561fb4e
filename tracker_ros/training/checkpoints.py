"""Reads files that torch saved, such as SiamFC's and CTTrack's authors', without running code."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tracker_ros.errors import InputError

TRAINER_CLASSES = [
    f"lib.train.admin.{name}"
    for name in (
        "settings.Settings",
        "local.EnvironmentSettings",
        "stats.AverageMeter",
        "stats.StatValue",
    )
]
"""CTTrack's trainer pickles these beside the weights. Empty classes stand in for them."""
OLD_SIAMFC_LAYERS = {
    f"feature.{index + part}.": f"backbone.conv{layer}.{part}."
    for layer, index in enumerate((0, 4, 8, 11, 14), 1)
    for part in (0, 1)
}
NAMES_SHOWN = 8


def read_siamfc(path: Path) -> dict[str, Tensor]:
    weights = _tensors(read_saved(path), path)
    for old, new in OLD_SIAMFC_LAYERS.items():
        weights = {name.replace(old, new): value for name, value in weights.items()}
    return weights


def read_cttrack(path: Path) -> dict[str, Tensor]:
    """Without the decoders, which only training uses."""
    saved = read_saved(path)
    if not isinstance(saved, dict) or "net" not in saved:
        raise InputError(f"{path} is not a CTTrack checkpoint: it has no entry 'net'")
    weights = _tensors(saved["net"], path)
    return {k: v for k, v in weights.items() if not k.startswith(("decoder.", "cross_decoder."))}


READERS = {"siamfc": read_siamfc, "cttrack": read_cttrack}


def load_exactly(network: nn.Module, weights: dict[str, Tensor], path: Path) -> None:
    """Refuses a file that would leave any weight random, or that holds others."""
    own, given = (
        {name: x.shape for name, x in named.items() if not name.endswith(".num_batches_tracked")}
        for named in (network.state_dict(), weights)
    )
    faults = {
        "missing": [name for name in own if name not in given],
        "unexpected": [name for name in given if name not in own],
        "of the wrong shape": [name for name in own if given.get(name, own[name]) != own[name]],
        "not finite": [name for name in given if not weights[name].isfinite().all()],
    }
    if problems := [f"{fault}: {_listed(names)}" for fault, names in faults.items() if names]:
        raise InputError(f"{path}: weights {'; '.join(problems)}")
    network.load_state_dict({name: weights[name] for name in own}, strict=False)


def read_saved(path: Path) -> Any:
    path.open("rb").close()  # A file that cannot be opened is not called damaged.
    stand_ins: list[Any] = [(type("Unused", (), {}), name) for name in TRAINER_CLASSES]
    with torch.serialization.safe_globals(stand_ins):
        try:
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    if archive.testzip():  # torch writes checksums, but never reads them.
                        raise zipfile.BadZipFile
                if names := torch.serialization.get_unsafe_globals_in_checkpoint(path):
                    raise InputError(f"{path} is refused: it would run {_listed(names)}")
            return torch.load(path, "cpu", weights_only=True)
        except InputError:
            raise
        except Exception:  # Damage can make an unpickler raise anything.
            raise InputError(f"{path} is damaged, or holds more than weights") from None


def _tensors(saved: Any, path: Path) -> dict[str, Tensor]:
    if not isinstance(saved, dict) or not all(isinstance(x, Tensor) for x in saved.values()):
        raise InputError(f"{path} does not hold a dictionary of weights")
    return saved


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
