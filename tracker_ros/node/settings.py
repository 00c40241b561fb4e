"""The tracker node's parameters."""

from tracker_ros.errors import InputError
from tracker_ros.longterm.multi_tracker import MOST_TARGETS
from tracker_ros.longterm.settings import REACQUIRE, Settings
from tracker_ros.node.parameters import Spec, optional_box
from tracker_ros.pipeline.stream import SILENCE_TIMEOUT
from tracker_ros.runtime.backends import BACKENDS, MAX_THREADS
from tracker_ros.trackers.registry import DEFAULT_TRACKER, TRACKERS


def _class_name(value: object) -> str:
    if type(value) not in (str, int):
        raise InputError(f"follow_class must be a name or a whole number, not {value!r:.60}")
    return str(value).strip()


AT_CONFIGURE = {
    "tracker": Spec(DEFAULT_TRACKER, "The tracking method.", choices=tuple(TRACKERS)),
    "model": Spec("", "A model folder; empty for the shipped model."),
    "redetector": Spec("", "A re-detector's folder; empty for the identity model's own scan."),
    "backend": Spec("auto", "Where graphs run. Only auto may fall back.", choices=BACKENDS),
    "threads": Spec(1, "Threads for the CPU back end.", limits=(1, MAX_THREADS)),
    "image_transport": Spec("raw", "How images arrive.", choices=("raw", "compressed")),
    "reliability": Spec(
        "auto",
        "Of the image subscription; auto follows the publisher.",
        choices=("auto", "reliable", "best_effort"),
    ),
    "autostart": Spec(True, "Configure and activate without a lifecycle manager."),
}
ANY_TIME = {
    "init_box": Spec(
        "", "[x, y, w, h] on the newest image, or the first to come.", parse=optional_box
    ),
    "max_targets": Spec(
        1, "With 1, a box on something else replaces the target.", limits=(1, MOST_TARGETS)
    ),
    "primary_target": Spec(
        0, "The id that target_box and steering describe; 0 is the first.", limits=(0, 2**31 - 1)
    ),
    "follow_class": Spec(
        "", "Start once on the most central detection of this class.", parse=_class_name
    ),
    "min_detection_score": Spec(
        Settings.min_detection_score, "Weaker detections are ignored.", limits=(0, 1)
    ),
    "target_file": Spec("", "Where save_target writes and load_target reads."),
    "lost_threshold": Spec(
        Settings.lost_threshold, "The score below which the target is lost.", limits=(0, 0.99)
    ),
    "lost_timeout": Spec(
        Settings.lost_timeout, "Seconds to search; 0 is for ever.", limits=(0, 1e6)
    ),
    "reacquire": Spec(
        Settings.reacquire, "Where a lost target may be taken up again.", choices=REACQUIRE
    ),
    "silence_timeout": Spec(
        SILENCE_TIMEOUT,
        "Seconds without a fresh result until the target is lost.",
        limits=(0.1, 60),
    ),
    "image_geometry": Spec(
        "auto",
        "Whether images are already undistorted; auto looks for 'rect' in the topic.",
        choices=("auto", "rectified", "distorted"),
    ),
    "target_frame": Spec("", "The TF frame on the target; empty for 'target' in the namespace."),
    "fixed_frame": Spec(
        "", "A TF frame, such as odom, for the target's own motion; empty for the image's."
    ),
    "coast_time": Spec(
        0.5, "Seconds for which target_odometry goes on without a measurement.", limits=(0, 10)
    ),
    "overlay_size": Spec(640, "The longest side of target_image, in pixels.", limits=(64, 8192)),
    "overlay_rate": Spec(15.0, "The most target_image frames a second.", limits=(0.1, 240)),
}
PARAMETERS = AT_CONFIGURE | ANY_TIME
