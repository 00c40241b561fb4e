"""A model folder: `model.json`, ONNX graphs, weights, and outputs to check engines by."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import platformdirs

from tracker_ros.errors import InputError
from tracker_ros.files.folders import whole_version
from tracker_ros.files.writing import write_file
from tracker_ros.runtime.field_types import check_types

FORMAT = 2
MANIFEST, WEIGHTS, CHECK, CHECKSUMS = "model.json", "weights.bin", "check.npz", "SHA256SUMS"
SIZES = "crop", "target", "stride", "scales"
SHIPPED = Path(__file__).parent.parent / "models"
Settings = TypeVar("Settings")


def cache_folder() -> Path:
    return Path(os.environ.get("TRACKER_ROS_CACHE") or platformdirs.user_cache_dir("tracker_ros"))


def is_shipped(kind: str) -> bool:
    """The others are too large: users make them once, with `export`."""
    return (SHIPPED / kind).is_dir()


def default_folder(kind: str) -> Path:
    return SHIPPED / kind if is_shipped(kind) else cache_folder() / "models" / kind


@dataclass(frozen=True)
class Model:
    folder: Path
    kind: str
    graphs: dict[str, bool]
    """For each graph, whether it needs exact FP32, as correlation-filter maths does."""
    settings: dict[str, Any]
    provenance: dict[str, Any]
    may_be_damaged: bool = False
    """Older folders have no checksums, so only running them can tell."""

    @classmethod
    def load(cls, kind: str, folder: Path | str | None = None) -> Model:
        """The model in `folder`, or the default one."""
        if not isinstance(folder, str | os.PathLike | None):
            raise InputError(f"the {kind} model's folder must be a path, not {folder!r:.40}")
        place = Path(folder).expanduser() if folder else default_folder(kind)
        if not folder and not is_shipped(kind) and not (whole_version(place) / MANIFEST).is_file():
            raise InputError(
                f"there is no {kind} model yet; make it with `python -m tracker_ros export {kind}`"
            )
        model = cls.described_in(place)
        if model.kind != kind:
            raise InputError(f"{place} holds a {model.kind} model, not a {kind} model")
        for file in model.binary_files():
            if not file.is_file():
                raise InputError(f"{file} is missing from the model folder")
        if not (model.folder / CHECKSUMS).is_file():
            return replace(model, may_be_damaged=True)
        stored = set((model.folder / CHECKSUMS).read_bytes().splitlines())
        for file in model.binary_files():
            if _checksum_line(file) not in stored:
                raise InputError(
                    f"{file} is damaged: it differs from {CHECKSUMS}; copy or export it again"
                )
        if len(stored - {b""}) != len(model.binary_files()):
            raise InputError(f"{model.folder / MANIFEST} does not list the graphs in {CHECKSUMS}")
        return model

    @classmethod
    def described_in(cls, folder: Path) -> Model:
        """From the manifest alone."""
        path = whole_version(folder) / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}")
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                needed = "a newer" if manifest["format"] > FORMAT else "an older"
                raise InputError(f"format {manifest['format']} needs {needed} tracker_ros")
            graphs = {name: graph["exact"] for name, graph in manifest["graphs"].items()}
            settings, provenance = dict(manifest["settings"]), dict(manifest.get("provenance", {}))
            return cls(path.parent, manifest["kind"], graphs, settings, provenance)
        except KeyError as error:
            raise InputError(f"{path}: the key {error} is missing") from None
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path}: {error}") from None

    @property
    def check_file(self) -> Path:
        return self.folder / CHECK

    def graph_file(self, graph: str, half: bool = False) -> Path:
        """With `half`, the graph's FP16 copy if it has one."""
        is_half = half and not self.graphs[graph]
        return self.folder / f"{graph}{'.fp16' * is_half}.onnx"

    def network_files(self) -> list[Path]:
        files = {self.graph_file(graph, half) for graph in self.graphs for half in (False, True)}
        return [*sorted(files), self.folder / WEIGHTS]

    def binary_files(self) -> list[Path]:
        return [*self.network_files(), self.check_file]

    def write_checksums(self) -> None:
        lines = (_checksum_line(file) + b"\n" for file in self.binary_files())
        write_file(self.folder / CHECKSUMS, b"".join(lines))

    def write_manifest(self) -> None:
        manifest = {
            "format": FORMAT,
            "kind": self.kind,
            "graphs": {name: {"exact": exact} for name, exact in self.graphs.items()},
            "settings": self.settings,
            "provenance": self.provenance,
        }
        write_file(self.folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")

    def settings_as(self, kind: type[Settings]) -> Settings:
        try:
            check_types(kind, self.settings)
            json.dumps(self.settings, allow_nan=False)
            for name in SIZES:
                if np.min(self.settings.get(name, 1)) <= 0:
                    raise InputError(f"{name} must be positive")
            return kind(**self.settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.folder / MANIFEST}: wrong settings: {error}") from None


def _checksum_line(file: Path) -> bytes:
    """As `sha256sum` writes and checks it."""
    return f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}".encode()
