"""vision_msgs has no wheel. These have the fields of its version 4."""

from types import SimpleNamespace as Fields

from carrier import carrying
from geometry_msgs.msg import Pose
from sensor_msgs.msg import JointState, MultiDOFJointState


def _detection():
    centre = Fields(position=Fields(x=0.0, y=0.0), theta=0.0)
    return {"results": [], "bbox": Fields(center=centre, size_x=0.0, size_y=0.0), "id": ""}


class ObjectHypothesisWithPose:
    def __init__(self):
        self.hypothesis, self.pose = Fields(class_id="", score=0.0), Fields(pose=Pose())


Detection2D = carrying(MultiDOFJointState, "joint_names", _detection)
Detection2DArray = carrying(JointState, "name", lambda: {"detections": []})
