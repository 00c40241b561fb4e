"""An object tracker that says when its target is lost, and finds it again."""

from typing import TYPE_CHECKING, Any

from tracker_ros.errors import BackendError, InputError, TrackerError
from tracker_ros.geometry import Box

if TYPE_CHECKING:
    from tracker_ros.longterm.multi_tracker import MultiTracker
    from tracker_ros.longterm.result import Result
    from tracker_ros.longterm.tracker import Tracker

    create = Tracker

__all__ = [
    "BackendError",
    "Box",
    "InputError",
    "MultiTracker",
    "Result",
    "Tracker",
    "TrackerError",
    "create",
]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    """NumPy and OpenCV are imported on first use, so that `doctor` can say why they fail."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tracker_ros.longterm import multi_tracker, result, tracker

    others = {"Result": result.Result, "MultiTracker": multi_tracker.MultiTracker}
    return others.get(name, tracker.Tracker)
