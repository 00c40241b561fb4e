"""Holds the tables of docs/reference.md to what the real nodes offer."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import ListParameters
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rig import Rig

from tracker_ros.node import follow_settings, settings

REFERENCE = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
CHAPTERS = {"tracker": "The tracker", "follow": "The follower"}
BUILT_IN = "rcl_interfaces", "lifecycle_msgs", "type_description_interfaces"
"""Packages of the topics and services that rclpy gives every node."""
QOS = {
    "": (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE),
    "latched": (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL),
    "matched": (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE),  # With no publisher.
}
each_node = pytest.mark.parametrize("node", CHAPTERS)


def table(node, heading):
    """The rows, under each name in their first cell."""
    chapter = REFERENCE.split(f"\n## {CHAPTERS[node]}\n")[1]
    section = chapter.split(f"\n### {heading}\n")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {name: dict(zip(header, row, strict=True)) for row in rows for name in quoted(row[0])}


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def type_on_the_wire(documented, folder):
    """A stand-in message travels as another type."""
    package, name = documented.split("/")
    kind = getattr(import_module(f"{package}.{folder}"), name)
    return f"{kind.__module__.partition('.')[0]}/{folder}/{kind.__name__}"


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    """Both nodes, set up to use all their topics. Depth's calibration is not the image's."""
    remap = {"depth_camera_info": "remapped/depth_camera_info"}
    rig = Rig(tmp_path_factory.mktemp("reference"), remap=remap, fixed_frame="odom")
    try:
        rig.launch("follow_node", distance=1)
        rig.wait(lambda: rig.health and rig.health["message"] != "inactive")
        rig.wait(lambda: rig.node.count_subscribers("target_odometry"))
        rig.pause(0.5)
        yield rig
    finally:
        rig.close()


def offered(rig, node, query):
    """Each name as the reference writes it, with its full name and its type."""
    found = {}
    for full, (kind,) in query(node, rig.namespace):
        name = full.removeprefix(f"{rig.namespace}/").removeprefix("remapped/")
        if not kind.startswith(BUILT_IN):
            found[re.sub(f"^{node}/", "~/", name)] = full, kind
    return found


@each_node
@pytest.mark.parametrize("heading", ["Subscribed topics", "Published topics"])
def test_topics_with_their_types_and_qos(rig, node, heading):
    graph = rig.node
    query, endpoints = (
        (graph.get_subscriber_names_and_types_by_node, graph.get_subscriptions_info_by_topic)
        if heading == "Subscribed topics"
        else (graph.get_publisher_names_and_types_by_node, graph.get_publishers_info_by_topic)
    )
    rows, topics = table(node, heading), offered(rig, node, query)
    assert rows.keys() == topics.keys()
    for name, (full, kind) in topics.items():
        assert type_on_the_wire(rows[name]["type"], "msg") == kind, name
        own = [
            e for e in endpoints(full) if (e.node_namespace, e.node_name) == (rig.namespace, node)
        ]
        qos = {(e.qos_profile.reliability, e.qos_profile.durability) for e in own}
        assert qos == {QOS[rows[name].get("QoS", "")]}, name


@each_node
def test_services_with_their_types(rig, node):
    rows = table(node, "Services")
    services = offered(rig, node, rig.node.get_service_names_and_types_by_node)
    documented = {name: type_on_the_wire(row["type"], "srv") for name, row in rows.items()}
    assert documented == {name: kind for name, (_, kind) in services.items()}


@each_node
def test_the_node_declares_the_documented_parameters(rig, node):
    declared = set(rig.call(ListParameters, f"{node}/list_parameters").result.names)
    documented = table(node, "Parameters at start") | table(node, "Parameters at any time")
    assert documented.keys() == declared - {"use_sim_time", "start_type_description_service"}


@pytest.mark.parametrize(
    ("node", "heading", "specs"),
    [
        ("tracker", "Parameters at start", settings.AT_CONFIGURE),
        ("tracker", "Parameters at any time", settings.ANY_TIME),
        ("follow", "Parameters at start", follow_settings.AT_START),
        ("follow", "Parameters at any time", follow_settings.ANY_TIME),
    ],
)
def test_parameters_with_their_defaults_and_allowed_values(node, heading, specs):
    rows = table(node, heading)
    assert rows.keys() == specs.keys()
    for name, spec in specs.items():
        default, values = rows[name]["default"].strip("`"), rows[name].get("values", "")
        assert (default and yaml.safe_load(default)) == spec.default, name
        assert set(quoted(values)) == set(spec.choices), name
        limits = tuple(map(float, values.split(" to "))) if " to " in values else None
        assert limits == spec.limits, name
