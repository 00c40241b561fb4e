"""A model folder: `model.json`, one ONNX file a graph, and stored outputs to check engines by."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tracker_ros.errors import InputError

FORMAT = 1
MANIFEST = "model.json"
SHIPPED = Path(__file__).parent.parent / "models"
Settings = TypeVar("Settings")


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
        """The model in `folder`, or the shipped one."""
        folder = Path(folder).expanduser() if folder else SHIPPED / kind
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}")
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise InputError(f"format {manifest['format']} needs a newer tracker_ros")
            graphs = {name: graph["exact"] for name, graph in manifest["graphs"].items()}
            settings, provenance = dict(manifest["settings"]), manifest.get("provenance", {})
            model = cls(folder, manifest["kind"], graphs, settings, provenance)
        except KeyError as error:
            raise InputError(f"{path}: the key {error} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: {error}") from None
        if model.kind != kind:
            raise InputError(f"{folder} holds a {model.kind} model, not a {kind} model")
        for file in (*map(model.graph_file, graphs), model.check_file):
            if not file.is_file():
                raise InputError(f"{file} is missing from the model folder")
        return model

    @property
    def check_file(self) -> Path:
        return self.folder / "check.npz"

    def graph_file(self, graph: str) -> Path:
        return self.folder / f"{graph}.onnx"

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
        except TypeError as error:
            raise InputError(f"{self.folder / MANIFEST}: wrong settings: {error}") from None
