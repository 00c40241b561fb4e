"""A single-object tracker that says when its target is lost, and finds it again."""

from tracker_ros.errors import BackendError, InputError, TrackerError
from tracker_ros.geometry import Box
from tracker_ros.longterm.track import Result
from tracker_ros.longterm.tracker import Tracker

__all__ = ["BackendError", "Box", "InputError", "Result", "Tracker", "TrackerError", "create"]
__version__ = "0.1.0"

create = Tracker
