"""Finds and opens the storage files of a rosbag2 recording, each on its own.

So a lone file, a folder without `metadata.yaml`, and the rest of a damaged bag can all be read.
"""

from __future__ import annotations

import re
import shutil
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tracker_ros.errors import InputError, TrackerError
from tracker_ros.media.frame_names import in_order, visible_in

METADATA = "metadata.yaml"
STORAGE = re.compile(r"(?P<bag>.*?)(_\d+)?(?P<kind>\.db3|\.mcap)(\.zstd)?", re.IGNORECASE)
REPAIRS = {".mcap": "`mcap recover`", ".db3": "sqlite3's `.recover`"}
ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise TrackerError("reading a bag needs rosbags: pip install --upgrade rosbags") from None


def storage_files(path: Path) -> list[Path]:
    """In the order of recording. Those that the metadata lists may not exist."""
    if not path.is_dir():
        return [path]
    if listed := _listed(path / METADATA):
        return listed
    names = {p.name: match for p in visible_in(path) if (match := STORAGE.fullmatch(p.name))}
    if len({match["bag"] for match in names.values()}) != 1:
        found = ", ".join(sorted(names)) or "none"
        raise InputError(f"{path}: name the bag's .db3 or .mcap file; the folder has: {found:.200}")
    # Playing a compressed bag leaves each file unpacked beside itself.
    return in_order(path / name for name in names if name[:-5] not in names)


def open_storage(path: Path, cleanup: ExitStack) -> Any:
    """A rosbags reader, or an InputError that says what to do."""
    reader_of, match = library("rosbags.rosbag2").Reader, STORAGE.fullmatch(path.name)
    if not match or not path.is_file():
        raise InputError(f"the bag's file {path.name} is missing, or is neither .db3 nor .mcap")
    plain, remedy = path, f"repair it with {REPAIRS[match['kind'].lower()]}"
    try:
        if path.suffix.lower() == ".zstd":
            plain = Path(cleanup.enter_context(TemporaryDirectory()), "bag" + match["kind"].lower())
            remedy = f"unpack it with `zstd -dc`, and {remedy}"
            with library(ZSTD).open(path) as packed, plain.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        return cleanup.enter_context(reader_of(plain))
    except TrackerError:
        raise
    except Exception as error:  # A damaged file raises whatever its parser trips over.
        if isinstance(error, OSError) and error.errno and plain != path:
            raise InputError(f"cannot unpack {path.name} to {plain.parent}: {error}") from None
        raise InputError(
            f"the bag's file {path.name} is cut off or damaged ({error}); {remedy}"
        ) from None


def unpacked(data: bytes) -> bytes:
    """Only the metadata says that messages are compressed, but CDR never starts as zstd does."""
    return library(ZSTD).decompress(data) if data[:4] == ZSTD_MAGIC else data


def _listed(metadata: Path) -> list[Path]:
    yaml = library("ruamel.yaml")
    try:
        facts = yaml.YAML(typ="safe").load(metadata)["rosbag2_bagfile_information"]
        return [metadata.with_name(Path(name).name) for name in facts["relative_file_paths"]]
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return []  # A recording that was killed has none, or half of one.
