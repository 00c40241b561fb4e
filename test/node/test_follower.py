"""The follower alone, on messages made by hand."""

import math
import signal
import time

import pytest
from drawn import START
from geometry_msgs.msg import (
    Point,
    PointStamped,
    PolygonStamped,
    PoseStamped,
    Twist,
    TwistStamped,
    Vector3,
    Vector3Stamped,
)
from rclpy.action import ActionServer, CancelResponse
from rig import Rig, header
from std_srvs.srv import SetBool

from tracker_ros.node.plumbing import box_message


def point(rig, x, age=0.0, topic="target_bearing", y=0.0):
    message = Vector3Stamped(header=header(time.time() - age), vector=Vector3(x=x, y=y, z=1.0))
    rig.publisher(Vector3Stamped, topic).publish(message)
    return message


def repeat(rig, send, until):
    def step():
        send()
        rig.pause(0.03)
        return until()

    rig.wait(step)


def test_it_acts_only_on_fresh_sound_bearings_while_enabled_and_stops_on_exit(start):
    rig = start(module="follow_node", timeout=4)
    commands = rig.listen(Twist, "cmd_vel")
    repeat(rig, lambda: point(rig, -0.1), lambda: commands)
    assert (commands[-1].angular.z, commands[-1].linear.x) == (pytest.approx(0.2, abs=0.01), 0)

    overtaken = point(rig, -0.1)
    rig.publisher(PolygonStamped, "target_box").publish(PolygonStamped(header=overtaken.header))
    rig.wait(lambda: commands[-1] == Twist())
    count = len(commands)
    rig.publisher(Vector3Stamped, "target_bearing").publish(overtaken)
    rig.pause(0.1)
    for x, age, cause in ((0.4, 10, "10 s ago"), (0.4, -60, "s ahead"), (math.nan, 0, "finite")):
        point(rig, x, age)
        rig.wait(lambda cause=cause: cause in rig.log)
    assert len(commands) == count

    rig.publisher(Vector3Stamped, "target_bearing").publish(overtaken)
    rig.publisher(PolygonStamped, "target_box").publish(box_message(overtaken.header, START))
    rig.wait(lambda: commands[-1] != Twist())
    assert rig.call(SetBool, "follow/enable", data=False).success
    rig.wait(lambda: commands[-1] == Twist())
    point(rig, -0.1)
    assert "at start" in rig.set("stamped", True, "follow").reason
    assert commands[-1] == Twist()
    assert rig.set("enabled", True, "follow").successful
    repeat(rig, lambda: point(rig, -0.1), lambda: commands[-1] != Twist())
    rig.terminate(signal.SIGTERM)
    rig.wait(lambda: commands[-1] == Twist())


def test_it_takes_the_bases_type_and_drives_only_while_it_has_a_range(start):
    rig = start(module="follow_node", distance=1.5, max_speed=0.4, timeout=1)
    commands = rig.listen(TwistStamped, "cmd_vel")

    def send(with_range=True):
        point(rig, 0.0, topic="target_bearing_rate", y=-0.5)
        head = point(rig, 0.0).header
        if with_range:
            far = PointStamped(header=head, point=Point(z=4.0))
            rig.publisher(PointStamped, "target_point").publish(far)

    def last():
        return commands and (commands[-1].twist.linear.x, commands[-1].twist.angular.z)

    repeat(rig, send, lambda: last() == (0.4, 0.5))
    assert commands[-1].header.frame_id == "base_link"
    assert commands[-1].header.stamp.sec == pytest.approx(time.time(), abs=30)
    repeat(rig, lambda: send(with_range=False), lambda: last() == (0, 0.5))
    # The rig now answers as a tracker does whose rate includes the camera's own turn.
    rig.node.declare_parameter("fixed_frame", "")
    repeat(rig, send, lambda: last() == (0.4, 0))
    rig.wait(lambda: last() == (0, 0))


def test_nav2_without_its_messages_is_refused_at_start(ros, tmp_path):
    rig = Rig(tmp_path, "sys.modules['nav2_msgs'] = None", "follow_node", nav2=True)
    try:
        assert rig.process.wait(30) == 1
    finally:
        rig.close()
    assert "needs the package nav2_msgs" in rig.log
    assert "Traceback" not in rig.log


def test_nav2s_goal_is_sent_updated_and_cancelled_on_a_loss_on_silence_and_on_exit(start):
    nav2 = pytest.importorskip("nav2_msgs.action", reason="nav2_msgs comes with Nav2")
    rig = start(module="follow_node", nav2=True, behavior_tree="/trees/follow.xml", timeout=2)
    goals, updates = [], rig.listen(PoseStamped, "goal_update")
    server = ActionServer(
        rig.node,
        nav2.NavigateToPose,
        "navigate_to_pose",
        execute_callback=lambda _: None,
        handle_accepted_callback=goals.append,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )

    def send():
        pose = PoseStamped(header=header(time.time(), "map"))
        pose.pose.position.x = float(len(updates))
        rig.publisher(PoseStamped, "target_pose").publish(pose)

    def lose():
        rig.publisher(PolygonStamped, "target_box").publish(PolygonStamped())

    for count, end in enumerate((lose, lambda: None, lambda: rig.terminate(signal.SIGINT)), 1):
        repeat(rig, send, lambda count=count: len(goals) == count and len(updates) > 5 * count)
        assert not goals[-1].is_cancel_requested
        end()
        rig.wait(lambda: goals[-1].is_cancel_requested)
    assert {goal.request.behavior_tree for goal in goals} == {"/trees/follow.xml"}
    assert updates[-1].pose.position.x > 10
    assert not rig.node.count_publishers("cmd_vel")
    server.destroy()
