"""The trackers that users can choose by name."""

from tracker_ros.trackers.base import ShortTermTracker
from tracker_ros.trackers.cacf import Cacf
from tracker_ros.trackers.recrn import Recrn

TRACKERS: dict[str, type[ShortTermTracker]] = {"recrn": Recrn, "cacf": Cacf}
DEFAULT_TRACKER = "recrn"
