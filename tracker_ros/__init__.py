"""A single-object tracker that says when its target is lost, and finds it again."""

from typing import TYPE_CHECKING, Any

from tracker_ros.errors import BackendError, InputError, TrackerError
from tracker_ros.geometry import Box

if TYPE_CHECKING:
    from tracker_ros.longterm.tracker import Result, Tracker

    create = Tracker

__all__ = ["BackendError", "Box", "InputError", "Result", "Tracker", "TrackerError", "create"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    """NumPy and OpenCV are imported on first use, so that `doctor` can say why they fail."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tracker_ros.longterm import tracker

    return tracker.Result if name == "Result" else tracker.Tracker
