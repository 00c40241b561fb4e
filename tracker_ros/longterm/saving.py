"""A target's file: named arrays and a JSON header in one `.npz`, which holds no code.

`header` has the format, the model's kind and a hash of its weights, and the target's last place and
time. `gallery`, `distractors` and `view` are descriptors of the target, of others, and of its last
sure view. `device.*` and `tracker.*` are the short-term tracker's state.
"""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from tracker_ros.errors import BackendError, InputError
from tracker_ros.files.writing import write_file
from tracker_ros.frame import Frame, check_size
from tracker_ros.geometry import Box, parse_box
from tracker_ros.longterm.describer import View
from tracker_ros.longterm.identity import Identity
from tracker_ros.longterm.memory import Habits, Memory
from tracker_ros.longterm.models import Models
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.track import Track
from tracker_ros.trackers.base import TrackerState

FORMAT = 1
MOST_BYTES = 64 << 20
"""Unpacked. A target takes under 10 MB."""
NOT_SAVED = "device", "first_mask"
DAMAGE = (
    *(ValueError, TypeError, LookupError, EOFError, ArithmeticError, RuntimeError, MemoryError),
    *(zipfile.BadZipFile, zlib.error, BackendError, OSError),
)


def save_target(path: Path, track: Track, models: Models) -> None:
    """What the checkpoint holds: the newest learning may yet be undone."""
    if _holds_something_else(path.expanduser()):
        raise InputError(f"{path} is not a saved target, and would be lost; name another file")
    memory, checkpoint = track.memory, track.memory.checkpoint
    motion = memory.anchor(track.now)
    header = {
        "format": FORMAT,
        "model": models.signature._asdict(),
        "time": track.now,
        "image": track.bounds[2:],
        "stamp": track.stamp,
        "box": motion.box,
        "velocity": (motion.place.velocity.real, motion.place.velocity.imag),
        "habits": checkpoint.habits._asdict(),
        "views": memory.views,
        "label": track.association.label,
    }
    gallery, distractors = memory.identity.examples()
    arrays: dict[str, Any] = {
        "header": json.dumps(header),
        "gallery": gallery,
        "distractors": distractors,
        "view": checkpoint.view.descriptor,
        **{f"device.{name}": array for name, array in checkpoint.state.device.save().items()},
        **{f"tracker.{name}": value for name, value in _fields(checkpoint.state).items()},
    }
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    write_file(path.expanduser(), content.getvalue())


def load_target(path: Path, models: Models, settings: Settings) -> Track:
    if settings.reacquire == "never":
        raise InputError("a loaded target must be searched for, and reacquire is never")
    try:
        file = path.expanduser().open("rb")
    except OSError as error:
        raise InputError(f"cannot read the target {path}: {error.strerror}") from None
    with file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                    raise InputError(f"it holds more than {MOST_BYTES >> 20} MB")
            file.seek(0)
            return _track(dict(np.load(file, allow_pickle=False)), models, settings)
        except InputError as error:
            raise InputError(f"cannot use the target {path}: {error}") from None
        except DAMAGE as error:
            raise InputError(f"{path} is damaged, or not a saved target: {error}") from None


def _holds_something_else(path: Path) -> bool:
    """A zip file begins with its first entry's name, so a target that was cut off is known too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    return bool(start) and b"header.npy" not in start


def _track(arrays: dict[str, np.ndarray], models: Models, settings: Settings) -> Track:
    header = json.loads(arrays.pop("header").item(), parse_float=_finite, parse_constant=_finite)
    if header["format"] != FORMAT:
        raise InputError(f"its format {header['format']} needs a newer tracker_ros")
    if header["model"] != models.signature._asdict():
        kind = header["model"]["kind"]
        other = f"other {kind} weights" if kind == models.signature.kind else kind
        raise InputError(f"it was saved with {other}; choose the target again")
    width, height = map(int, header["image"])
    check_size(width, height)
    habits = Habits(**{name: float(value) for name, value in header["habits"].items()})
    if habits.aspect <= 0 or header["views"] < 0:
        raise ValueError("a count or a shape is negative")

    # A start on any image shows which fields this tracker has, and their shapes.
    blank, box = Frame(np.zeros((64, 64, 3), np.uint8), 0.0), Box(16, 16, 32, 32)
    state = models.tracker.start(blank, box)
    state.device.restore(
        {name: _like(arrays[f"device.{name}"], x) for name, x in state.device.save().items()}
    )
    values = {name: _like(arrays[f"tracker.{name}"], x) for name, x in _fields(state).items()}
    view = _like(arrays["view"], models.describer.descriptor_of(blank, box))
    first, *gallery = (_like(each, view) for each in arrays["gallery"])
    identity = Identity(first, settings.gallery, settings.distractors)
    identity.learn(gallery, [_like(each, view) for each in arrays["distractors"]])

    state = replace(state, first_mask=None, **values)
    motion = Motion.moving_at(parse_box(header["box"]), complex(*map(float, header["velocity"])))
    memory = Memory(identity, state, View(view), motion, float(header["time"]), habits)
    memory.views = int(header["views"])
    track = Track.restored(
        models, settings, memory, Box(0, 0, width, height), float(header["stamp"])
    )
    track.association.label = header["label"] and str(header["label"])
    return track


def _fields(state: TrackerState) -> dict[str, Any]:
    values = {f.name: getattr(state, f.name) for f in fields(state) if f.name not in NOT_SAVED}
    return {name: value for name, value in values.items() if value is not None}


def _like(stored: np.ndarray, example: Any) -> Any:
    """In the type of `example`. A stamp may be infinite; nothing else may."""
    is_wrong = np.isnan(stored) if isinstance(example, float) else ~np.isfinite(stored)
    if stored.shape != np.shape(example) or is_wrong.any():
        raise ValueError("an array has the wrong shape, or is not finite")
    if isinstance(example, np.ndarray):
        return stored.astype(example.dtype)
    return type(example)(stored.tolist())


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return value
