"""Runs real nodes as processes, and talks to them over DDS on loopback."""

import array
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import drawn
import ranged
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PolygonStamped, Quaternion, TransformStamped, Vector3
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from tracker_ros import Box

PATIENCE = 30.0
NUMBERS = itertools.count()
STAND_INS = str(Path(__file__).with_name("stand_ins"))
"""Last on the path, so that an installed package is used instead."""
LATCHED = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
sys.path.append(STAND_INS)


def header(seconds, frame="optical"):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame)


def as_message(fields, head):
    kind = Image if hasattr(fields, "encoding") else CompressedImage
    return kind(header=head, **vars(fields) | {"data": array.array("B", fields.data)})


def box_of(message):
    points = message.polygon.points
    return Box.bounding((point.x, point.y) for point in points) if points else None


def values_of(report):
    return {"message": report.status[0].message} | {v.key: v.value for v in report.status[0].values}


class Rig:
    """A camera and a robot for one node, in a namespace of their own.

    `code` runs in the node's process first. The watchdog is slack unless a test tightens it, so
    that a slow machine changes no result.
    """

    def __init__(self, folder, code="", module="tracker_node", **parameters):
        self.namespace = f"/rig{os.getpid()}_{next(NUMBERS)}"
        self.node, self._executor = Node("rig", namespace=self.namespace), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._log, self._processes, self._publishers = folder / f"{self.namespace[1:]}.log", [], {}
        self.seconds, self._is_ending = 100.0, False
        if module == "tracker_node":
            parameters = {"backend": "cpu", "silence_timeout": 60} | parameters
        self.process = self.launch(module, code, **parameters)
        self.boxes = self.listen(PolygonStamped, "target_box")
        self._events = self.listen(DiagnosticArray, "target_events", LATCHED)
        self._health = self.listen(DiagnosticArray, "/diagnostics")

    def launch(self, module, code="", remap=None, **parameters):
        code = f"import sys; sys.path.append({STAND_INS!r})\n{code}"
        code += f"\nfrom tracker_ros.node.{module} import main\nraise SystemExit(main())"
        command = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, topic in (remap or {}).items():
            command += ["-r", f"{name}:={topic}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        with self._log.open("a") as log:
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return self._processes[-1]

    @property
    def log(self):
        return self._log.read_text()

    @property
    def events(self):
        return [values_of(report) for report in self._events]

    @property
    def event_names(self):
        return [event["message"] for event in self.events]

    @property
    def health(self):
        own = [r for r in self._health if r.status[0].name == f"{self.namespace}/tracker"]
        return values_of(own[-1]) if own else {}

    def listen(self, kind, topic, qos=500):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic, qos=50):
        """It has met a subscriber whose reliability is the same."""
        if topic not in self._publishers:
            publisher = self._publishers[topic] = self.node.create_publisher(kind, topic, qos)

            def offered():
                subscriptions = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
                return {info.qos_profile.reliability for info in subscriptions}

            self.wait(
                lambda: (
                    offered() == {publisher.qos_profile.reliability}
                    and publisher.get_subscription_count()
                )
            )
            self.pause(0.1)
        return self._publishers[topic]

    def unplug(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self._is_ending or self.process.poll() is None, self.log
            assert time.monotonic() < deadline, self.log
            self._executor.spin_once(timeout_sec=0.005)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def wait_for_event(self, name, count=1):
        self.wait(lambda: self.event_names.count(name) >= count)
        return [event for event in self.events if event["message"] == name][count - 1]

    def send(self, image, seconds=None):
        """Publishes a BGR array or a message's fields, and gives the header."""
        self.seconds = self.seconds + 1 / 30 if seconds is None else seconds
        fields = drawn.encode(image) if hasattr(image, "shape") else image
        message = as_message(fields, header(self.seconds))
        topic = "image" if isinstance(message, Image) else "image/compressed"
        self.publisher(type(message), topic).publish(message)
        return message.header

    def send_box(self, points, head=None):
        message = PolygonStamped(header=head or Header())
        points = points.corners() if isinstance(points, Box) else points
        message.polygon.points = [Point32(x=float(x), y=float(y)) for x, y in points]
        self.publisher(PolygonStamped, "init_box").publish(message)

    def calibrate(self, topic="camera_info", frame="optical", size=drawn.SIZE, focal=ranged.FOCAL):
        k = ranged.pinhole(size, focal).ravel()
        message = CameraInfo(header=header(0, frame), width=size[0], height=size[1], k=k)
        self.publisher(CameraInfo, topic).publish(message)
        self.pause(0.1)

    def send_depth(self, millimetres, seconds, frame="optical", topic="depth"):
        fields = drawn.raw_fields(millimetres, "16UC1", millimetres.shape[::-1])
        self.publisher(Image, topic).publish(as_message(fields, header(seconds, frame)))

    def send_transform(self, parent, child, shift, turn=(0, 0, 0, 1), seconds=None):
        """Static unless it has a time."""
        from tf2_msgs.msg import TFMessage

        message = TransformStamped(header=header(seconds or 0, parent), child_frame_id=child)
        message.transform.translation = Vector3(**dict(zip("xyz", map(float, shift), strict=True)))
        message.transform.rotation = Quaternion(**dict(zip("xyzw", map(float, turn), strict=True)))
        route = ("/tf_static", LATCHED) if seconds is None else ("/tf", 100)
        self.publisher(TFMessage, *route).publish(TFMessage(transforms=[message]))

    def step(self, image, seconds=None):
        """The node's answer to this image."""
        count, head = len(self.boxes), self.send(image, seconds)
        self.wait(lambda: len(self.boxes) > count and self.boxes[-1].header == head)
        return box_of(self.boxes[-1])

    def begin(self, image=None, box=drawn.START):
        self.publisher(PolygonStamped, "init_box")
        head = self.send(drawn.scene(box) if image is None else image)
        self.send_box(box, head)
        self.wait(lambda: self.boxes and self.boxes[-1].header == head)
        return self

    def stop(self):
        """So that the next box starts afresh, and does not correct."""
        count = self.event_names.count("stopped")
        self.send_box([])
        self.wait_for_event("stopped", count + 1)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        self.pause(0.1)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def set(self, name, value, node="tracker"):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def terminate(self, number):
        """Signals the node, and listens on to its last words."""
        self._is_ending = True
        self.process.send_signal(number)
        self.wait(lambda: self.process.poll() is not None)

    def close(self):
        for process in self._processes:
            process.send_signal(signal.SIGINT)
        try:
            return [process.wait(PATIENCE) for process in self._processes]
        finally:
            for process in self._processes:
                process.kill()
            self._executor.shutdown()
            self.node.destroy_node()
