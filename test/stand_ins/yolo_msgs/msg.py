"""yolo_msgs has no wheel. These have the fields that the node reads."""

from types import SimpleNamespace as Fields

from carrier import carrying
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header


class Detection:
    def __init__(self, class_id=0, class_name="", score=0.0):
        self.class_id, self.class_name, self.score, self.id = class_id, class_name, score, ""
        centre = Fields(position=Fields(x=0.0, y=0.0), theta=0.0)
        self.bbox = Fields(center=centre, size=Fields(x=0.0, y=0.0))


DetectionArray = carrying(
    Path,
    "poses",
    lambda: {"detections": []},
    lambda text: PoseStamped(header=Header(frame_id=text)),
    lambda pose: pose.header.frame_id,
)
