"""The trackers that users can choose by name."""

from tracker_ros.runtime.model import default_folder, is_shipped
from tracker_ros.trackers.base import ShortTermTracker
from tracker_ros.trackers.cacf import Cacf
from tracker_ros.trackers.cfnet import Cfnet
from tracker_ros.trackers.cttrack import Cttrack
from tracker_ros.trackers.recrn import Recrn
from tracker_ros.trackers.sam2 import Sam2
from tracker_ros.trackers.siamfc import Siamfc

TRACKERS: dict[str, type[ShortTermTracker]] = {
    "recrn": Recrn,
    "cacf": Cacf,
    "siamfc": Siamfc,
    "cfnet": Cfnet,
    "cttrack": Cttrack,
    "sam2": Sam2,
}
DEFAULT_TRACKER = "recrn"
EXPORTED = tuple(name for name in TRACKERS if not is_shipped(name))
"""Users make these models once, with `export`."""


def installed_trackers() -> list[str]:
    """The shipped ones, and those that have been exported."""
    return [name for name in TRACKERS if default_folder(name).is_dir()]
