"""A model folder: `model.json`, ONNX graphs, weights, and outputs to check engines by."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from tracker_ros.errors import InputError

FORMAT = 2
MANIFEST, WEIGHTS = "model.json", "weights.bin"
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

    @classmethod
    def load(cls, kind: str, folder: Path | str | None = None) -> Model:
        """The model in `folder`, or the default one."""
        if not folder and not is_shipped(kind) and not (default_folder(kind) / MANIFEST).is_file():
            raise InputError(
                f"there is no {kind} model yet; make it with `python -m tracker_ros export {kind}`"
            )
        folder = Path(folder).expanduser() if folder else default_folder(kind)
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}")
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                needed = "a newer" if manifest["format"] > FORMAT else "an older"
                raise InputError(f"format {manifest['format']} needs {needed} tracker_ros")
            graphs = {name: graph["exact"] for name, graph in manifest["graphs"].items()}
            settings, provenance = dict(manifest["settings"]), manifest.get("provenance", {})
            model = cls(folder, manifest["kind"], graphs, settings, provenance)
        except KeyError as error:
            raise InputError(f"{path}: the key {error} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: {error}") from None
        if model.kind != kind:
            raise InputError(f"{folder} holds a {model.kind} model, not a {kind} model")
        for file in (*model.network_files(), model.check_file):
            if not file.is_file():
                raise InputError(f"{file} is missing from the model folder")
        return model

    @property
    def check_file(self) -> Path:
        return self.folder / "check.npz"

    def graph_file(self, graph: str, half: bool = False) -> Path:
        """With `half`, the graph's FP16 copy if it has one."""
        is_half = half and not self.graphs[graph]
        return self.folder / f"{graph}{'.fp16' * is_half}.onnx"

    def network_files(self) -> list[Path]:
        files = {self.graph_file(graph, half) for graph in self.graphs for half in (False, True)}
        return [*sorted(files), self.folder / WEIGHTS]

    def write_manifest(self) -> None:
        manifest = {
            "format": FORMAT,
            "kind": self.kind,
            "graphs": {name: {"exact": exact} for name, exact in self.graphs.items()},
            "settings": self.settings,
            "provenance": self.provenance,
        }
        (self.folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")

    def settings_as(self, kind: type[Settings]) -> Settings:
        try:
            return kind(**self.settings)
        except (TypeError, InputError) as error:
            raise InputError(f"{self.folder / MANIFEST}: wrong settings: {error}") from None
