"""The real tracker and follower, driving a simulated base with a camera and depth.

Time is simulated, and moves on only when the tracker has answered, so a slow machine changes
nothing. The base obeys commands 0.1 s late, and then with a time constant of 0.15 s.
"""

import math
from collections import deque

import cv2
import numpy as np
import pytest
from drawn import ROBOT, SIZE, backdrop
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from ranged import FOCAL, OPTICAL, seen_at
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rig import header
from rosgraph_msgs.msg import Clock

from tracker_ros.media import scenes
from tracker_ros.node.plumbing import xyz
from tracker_ros.pipeline.messages import nanoseconds

STEP, DELAY, LAG, SIDE = 0.05, 2, 0.15, 0.35
BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
PASSER_BY = scenes.robot((170, 90, 60))


class World:
    """Places are (x, y) in `odom`. The street is a panorama, infinitely far away."""

    def __init__(self, start, place, fixed_frame="odom", **follower):
        self.rig = rig = start(fixed_frame=f'"{fixed_frame}"', use_sim_time=True)
        rig.launch("follow_node", use_sim_time=True, timeout=5, **follower)
        self.commands = rig.listen(Twist, "cmd_vel")
        self.odometry = rig.listen(Odometry, "target_odometry")
        self.position, self.yaw, self.twist = np.zeros(2), 0.0, np.zeros(2)
        self._pending = deque([Twist()] * DELAY)
        self._street = backdrop(round(2 * math.pi * FOCAL), SIZE[1], 2)
        rig.calibrate()
        self._has_tf = bool(fixed_frame)
        if self._has_tf:
            rig.send_transform("base", "optical", (0, 0, 0.5), OPTICAL)
        rig.begin(self._view([(ROBOT, place)])[0], seen_at(self.seen(place), side=SIDE))
        # Until discovery is done, and the follower has asked the tracker about its frame.
        rig.wait(lambda: self.step(place, waits=False) and len(self.commands) > 20)

    def seen(self, place):
        (x, y), cos, sin = place - self.position, math.cos(self.yaw), math.sin(self.yaw)
        return np.array([x * sin - y * cos, 0, x * cos + y * sin])

    def step(self, target, other=None, waits=True):
        rig, command = self.rig, self._pending.popleft()
        self.twist += ([command.linear.x, command.angular.z] - self.twist) * STEP / LAG
        self.yaw += self.twist[1] * STEP
        self.position += self.twist[0] * STEP * np.array([math.cos(self.yaw), math.sin(self.yaw)])

        seconds, count = rig.seconds + STEP, len(self.commands)
        things = [(ROBOT, target), (PASSER_BY, other)]
        image, depth = self._view([thing for thing in things if thing[1] is not None])
        rig.publisher(Clock, "/clock", BEST_EFFORT).publish(Clock(clock=header(seconds).stamp))
        turn = 0, 0, math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        if self._has_tf:
            rig.send_transform("odom", "base", (*self.position, 0), turn, seconds)
        rig.send_depth(depth, seconds)
        box = rig.step(image, seconds)
        if waits:
            rig.wait(lambda: len(self.commands) > count if box else self.commands[-1] == Twist())
        else:
            rig.pause(STEP)
        self._pending.append(self.commands[-1] if self.commands else Twist())
        return box

    def _view(self, things):
        angles = np.arctan((np.arange(SIZE[0]) - SIZE[0] / 2) / FOCAL)
        columns = np.rint((angles - self.yaw) * FOCAL).astype(int)
        image = self._street.take(columns, axis=1, mode="wrap")
        depth = np.full(SIZE[::-1], 20_000, np.uint16)
        seen = [(sprite, self.seen(place)) for sprite, place in things]
        for sprite, place in sorted(seen, key=lambda thing: -thing[1][2]):
            if place[2] > 0.3:
                box, mask = seen_at(place, side=SIDE), np.zeros_like(image)
                scenes.paste(image, sprite, box)
                scenes.paste(mask, cv2.merge([sprite[..., 3]] * 4), box)
                depth[mask[..., 0] > 127] = 1000 * place[2]
        return image, depth


@pytest.mark.parametrize("fixed_frame", ["odom", pytest.param("", marks=pytest.mark.slow)])
def test_it_follows_a_walker_past_a_passer_by_and_stops_on_a_loss(start, fixed_frame):
    walker, times = np.array([1.5, 0.0]), np.arange(0, 9, STEP)
    world, gaps, velocities = World(start, walker, fixed_frame, distance=1.5), [], {}
    for time in times:
        heading = 0.3 * math.sin(time / 2)
        velocity = min(time / 1.5, 1) * np.array([math.cos(heading), math.sin(heading)])
        walker = walker + velocity * STEP
        # From the left, between the robot and the walker, who is hidden at 5 s.
        world.step(walker, walker + np.array([-0.45, 1.2 * (5 - time)]))
        gaps.append(np.linalg.norm(walker - world.position) - 1.5)
        velocities[nanoseconds(world.rig.boxes[-1].header.stamp)] = (*velocity, 0)
        assert abs(world.seen(walker)[0]) < 0.2
    # It stops while the walker is hidden, and then has to catch up.
    assert np.abs(gaps)[(times < 5) | (times > 7.5)].max() < 0.3
    assert min(gaps) > -0.3
    if fixed_frame:
        found = {nanoseconds(o.header.stamp): xyz(o.twist.twist.linear) for o in world.odometry}
        errors = [math.dist(found[key], velocities[key]) for key in found.keys() & velocities]
        assert len(errors) > 0.9 * len(times)
        assert max(errors) < 0.15

    assert world.twist[0] > 0.8
    for _ in range(round(0.5 / STEP)):
        world.step(None, walker + np.array([0.5, 0.6]))
    assert world.commands[-1] == Twist()
    assert world.twist[0] < 0.15


@pytest.mark.slow
def test_a_gimbal_keeps_up_with_a_target_that_circles_it(start):
    world, lags = World(start, np.array([2.0, 0])), []
    for angle in 0.6 * np.arange(0, 4, STEP):
        place = 2 * np.array([math.cos(angle), math.sin(angle)])
        assert world.step(place)
        lags.append(math.degrees(angle - world.yaw))
    assert np.abs(lags[30:]).max() < 5
    assert {command.linear.x for command in world.commands} == {0}
