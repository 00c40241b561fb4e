"""Measures the real node under load, over DDS on loopback.

python benchmarks/node_load.py latency [--viewer] [--best-effort] [--stock]
python benchmarks/node_load.py overhead
python benchmarks/node_load.py soak
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PolygonStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from tracker_ros import Box
from tracker_ros.node.loopback import confine_to_loopback, use_large_image_profile

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import drawn
from rig import Rig, as_message, header

RATE, SECONDS = 60, 20
SOAK_FRAMES, FRAMES_A_TARGET = 20_000, 500
STOPWATCH = """
import atexit, time, tracker_ros
from tracker_ros.node.reporter import Reporter
from tracker_ros.node.tracker_node import TrackerNode

def time_calls(owner, name):
    function, spans = getattr(owner, name), []
    def timed(*args, **options):
        entered = time.monotonic()
        result = function(*args, **options)
        spans.append([entered, time.monotonic()])
        return result
    setattr(owner, name, timed)
    atexit.register(lambda: print("spans", name, spans))

time_calls(TrackerNode, "_on_image")
time_calls(tracker_ros.MultiTracker, "update")
time_calls(Reporter, "_publish_answer")
"""


def resident_megabytes(rig):
    status = Path(f"/proc/{rig.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def cpu_seconds(rig):
    fields = Path(f"/proc/{rig.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def swaying(count, side):
    return [
        Box(2 * side + side * np.sin(2 * np.pi * n / count), 2.5 * side, side, side)
        for n in range(count)
    ]


def latency(rig, args):
    """1080p at 60 Hz. A box's age runs from publishing its image to receiving it."""
    boxes = swaying(60, 160)
    messages = [
        as_message(drawn.encode(drawn.scene(b, size=(1920, 1080))), header(0)) for b in boxes
    ]
    policy = ReliabilityPolicy.BEST_EFFORT if args.best_effort else ReliabilityPolicy.RELIABLE
    camera = rig.publisher(Image, "image", QoSProfile(depth=5, reliability=policy))
    rig.wait(lambda: rig.health.get("backend"))
    ages = []

    def on_box(message):
        if message.polygon.points:
            stamp = message.header.stamp
            ages.append(time.monotonic() - stamp.sec - stamp.nanosec / 1e9)

    rig.node.create_subscription(PolygonStamped, "target_box", on_box, 100)
    if args.viewer:
        rig.node.create_subscription(Image, "target_image", lambda _: None, 1)
    rig.send_box(boxes[0])
    started = time.monotonic()
    for index in range(RATE * SECONDS):
        rig.pause(started + index / RATE - time.monotonic())
        message = messages[index % len(messages)]
        message.header = header(time.monotonic())
        camera.publish(message)
    sent = RATE * SECONDS / (time.monotonic() - started)
    first, second = (1000 * np.percentile(half, 95) for half in np.array_split(ages, 2))
    print(f"sent at {sent:.1f} Hz; answered {len(ages) / (RATE * SECONDS):.0%}")
    print(f"the node last received {rig.health['image_hz']} images a second")
    print(f"95th percentile age: {first:.0f} ms in the first half, {second:.0f} ms in the second")


def overhead(rig, _args):
    """No camera, then 640x480 at 30 Hz."""
    rig.wait(lambda: rig.health.get("backend"))
    before = cpu_seconds(rig)
    rig.pause(SECONDS)
    print(f"without a camera: {(cpu_seconds(rig) - before) / SECONDS:.1%} of a core")

    boxes = swaying(50, 56)
    images = [drawn.encode(drawn.scene(box, size=(640, 480))) for box in boxes]
    messages = [as_message(image, header(0)) for image in images]
    rig.begin(images[0], boxes[0])
    camera, sent, heard = rig.publisher(Image, "image"), [], []
    rig.node.create_subscription(
        PolygonStamped, "target_box", lambda _: heard.append(time.monotonic()), 10
    )
    rig.pause(1)
    for index in range(1, 30 * SECONDS):
        message = messages[index % len(messages)]
        message.header = header(rig.seconds + index / 30)
        sent.append(time.monotonic())
        camera.publish(message)
        rig.wait(lambda: len(heard) == len(sent))
        rig.pause(sent[-1] + 1 / 30 - time.monotonic())
    print(f"resident: {resident_megabytes(rig):.0f} MB")

    rig.process.send_signal(signal.SIGINT)
    rig.process.wait()
    lines = [line.split(" ", 2) for line in rig.log.splitlines() if line.startswith("spans ")]
    logged = {name: json.loads(spans) for _, name, spans in lines}
    logged["_publish_answer"].pop()  # The empty box of the shutdown answers no image.
    calls = {name: np.array(spans)[-len(sent) :].T for name, spans in logged.items()}
    arrived, answered, tracking = (
        calls["_on_image"][0],
        calls["_publish_answer"][1],
        np.ptp(calls["update"], 0),
    )
    for name, seconds in {
        "the tracker": tracking,
        "added by the node, from its image callback to its last message": answered
        - arrived
        - tracking,
        "added in all, from publishing an image to hearing its box": np.subtract(heard, sent)
        - tracking,
    }.items():
        print(f"{name}: {1000 * np.median(seconds):.2f} ms")


def soak(rig, _args):
    """640x480, with a new target and a covered lens every 500 frames."""
    boxes = swaying(50, 56)
    images = [drawn.encode(drawn.scene(box, size=(640, 480))) for box in boxes]
    covered = drawn.encode(np.zeros((480, 640, 3), np.uint8))
    megabytes = []
    for _ in range(SOAK_FRAMES // FRAMES_A_TARGET):
        rig.begin(images[0], boxes[0])
        for index in range(1, FRAMES_A_TARGET):
            rig.step(covered if 300 <= index < 330 else images[index % len(images)])
        megabytes.append(resident_megabytes(rig))
        rig.stop()
    warm, most = megabytes[3], max(megabytes[3:])
    print(f"resident: {warm:.0f} MB after 2,000 frames, then at most {most / warm:.3f} times that")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=("latency", "overhead", "soak"))
    parser.add_argument("--viewer", action="store_true", help="subscribe to the overlay")
    parser.add_argument("--best-effort", action="store_true", help="the camera's reliability")
    parser.add_argument("--stock", action="store_true", help="Fast DDS's own small segment")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        confine_to_loopback(Path(folder))
        if not args.stock:
            use_large_image_profile(Path(folder))
        rclpy.init()
        rig = Rig(Path(folder), STOPWATCH if args.test == "overhead" else "")
        try:
            {"latency": latency, "overhead": overhead, "soak": soak}[args.test](rig, args)
        finally:
            rig.close()


if __name__ == "__main__":
    main()
