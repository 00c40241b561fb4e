"""Reads COCO instance annotations, as published and as labelling tools export them."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, parse_box
from tracker_ros.training.stills_table import Still

log = logging.getLogger(__name__)
MAX_BYTES = 2 << 30
WITHOUT_BOXES = "captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_", "."
"""COCO's other files, which have the same outline."""


def find_annotations(folder: Path) -> list[Path]:
    found = (
        path for depth in range(3) for path in folder.glob("*/" * depth + "*.[jJ][sS][oO][nN]")
    )
    return sorted(path for path in found if not path.name.startswith(WITHOUT_BOXES))


def read_coco(path: Path) -> Iterator[Still]:
    """Crowds are left out. Only polygons serve as masks. Other JSON files give nothing."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES >> 30} GB")
    where = "the file"
    try:
        data = json.loads(path.read_bytes())
        if not (isinstance(data, dict) and "annotations" in data):
            return
        names = {image["id"]: image["file_name"].replace("\\", "/") for image in data["images"]}
        labels = {kind["id"]: str(kind["name"]) for kind in data.get("categories", ())}
        folder = _image_folder(path, list(names.values()))
        if folder is None:
            # COCO's annotations come as one download, whichever images one has fetched.
            log.warning("%s is left out: none of its images is beside it", path)
            return
        for index, entry in enumerate(data["annotations"]):
            where = f"annotation {entry.get('id', index)}"
            if entry["image_id"] not in names:
                raise InputError(f"there is no image {entry['image_id']}")
            if not float(entry.get("iscrowd") or 0) and (box := _box(entry["bbox"])):
                label = labels.get(entry.get("category_id"), "")
                yield Still(folder / names[entry["image_id"]], box, label, _polygons(entry))
    except KeyError as error:
        raise InputError(f"{path}: {where} has no {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: {where} is not as COCO has it: {error}") from None


def _box(values: list[Any]) -> Box | None:
    # The published files have a few boxes without area.
    return None if len(values) == 4 and 0 in map(float, values[2:]) else parse_box(values)


def _polygons(entry: dict[str, Any]) -> list[np.ndarray] | None:
    outline = entry.get("segmentation")
    if not isinstance(outline, list):
        return None
    return [np.array(points, np.float32).reshape(-1, 2) for points in outline if points] or None


def _image_folder(annotations: Path, names: list[str]) -> Path | None:
    splits = annotations.stem.partition("_")[2], annotations.stem
    usual = *splits, *(f"images/{split}" for split in splits), "images", "JPEGImages", "data", "."
    for root in (annotations.parent, annotations.absolute().parent.parent):
        for folder in (root / name for name in usual):
            if any((folder / name).is_file() for name in names[:100]):
                return folder
    return None
