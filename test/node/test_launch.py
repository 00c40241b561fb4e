"""The launch files, run by the real launch system up to the point of starting a process."""

from pathlib import Path

import pytest
import yaml

from tracker_ros.node import follow_settings, settings

launch_ros = pytest.importorskip("launch_ros", reason="launch comes with a ROS installation")
launch = pytest.importorskip("launch")
ROOT = Path(__file__).parents[2]


def include(name, **arguments):
    path = str(ROOT / "launch" / f"{name}.launch.py")
    return launch.actions.IncludeLaunchDescription(path, launch_arguments=arguments.items())


def declared(**defaults):
    """As another package's launch file does."""
    declare = launch.actions.DeclareLaunchArgument
    return [declare(name, default_value=value) for name, value in defaults.items()]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives each node's namespace, remappings and parameters, and the arguments left behind."""
    (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/tracker_ros").touch()
    (tmp_path / "share/tracker_ros").symlink_to(ROOT)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    nodes = {}

    def record(node, context):
        node._perform_substitutions(context)
        parameters = {}
        for path, _ in node._Node__expanded_parameter_arguments or ():
            for name, section in yaml.full_load(Path(path).read_text()).items():
                if name.endswith(node.node_name.rpartition("/")[2]):
                    parameters |= section["ros__parameters"]
        remappings = dict(node.expanded_remapping_rules or ())
        nodes[node.node_executable] = node.expanded_node_namespace, remappings, parameters

    monkeypatch.setattr(launch_ros.actions.Node, "execute", record)

    def run(*actions, argv=()):
        service = launch.LaunchService(argv=list(argv))
        service.include_launch_description(launch.LaunchDescription(actions))
        assert service.run() == 0
        return nodes, service.context.launch_configurations

    return run


@pytest.mark.parametrize(
    ("name", "node", "specs"),
    [
        ("track", "tracker_node", settings.PARAMETERS),
        ("follow", "follow_node", follow_settings.PARAMETERS),
    ],
)
def test_every_parameter_is_an_argument(run, name, node, specs):
    wanted = {key: "7" if spec.default == "" else spec.default for key, spec in specs.items()}
    nodes, _ = run(include(name, params_file="", **{k: str(v) for k, v in wanted.items()}))
    assert nodes[node][2] == wanted


def test_an_argument_overrides_the_file_and_rviz_shares_the_namespace(run):
    nodes, _ = run(include("track", silence_timeout="3", namespace="left", rviz="true"))
    namespace, remappings, parameters = nodes["tracker_node"]
    assert (namespace, nodes["rviz2"][0]) == ("/left", "/left")
    assert (parameters["silence_timeout"], parameters["tracker"]) == (3.0, "recrn")
    assert remappings == {"image": "/camera/image_raw"}


@pytest.mark.parametrize("is_first", [True, False])
def test_it_neither_takes_nor_changes_the_arguments_of_yolo_ros_and_nav2(run, is_first):
    theirs = {
        "model": "yolov8m.pt",
        "tracker": "bytetrack.yaml",
        "namespace": "yolo",
        "target_frame": "base_link",
        "params_file": "nav2_params.yaml",
        "autostart": "false",
        "use_sim_time": "true",
    }
    ours = [include("track", fixed_frame="odom"), include("follow")]
    nodes, left = run(*(ours + declared(**theirs) if is_first else declared(**theirs) + ours))
    assert left == theirs | {"fixed_frame": "odom"}
    shipped = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**/tracker"]
    clock = {} if is_first else {"use_sim_time": True}
    assert nodes["tracker_node"][2] == shipped["ros__parameters"] | {"fixed_frame": "odom"} | clock
    assert nodes["tracker_node"][0] == "/"
    assert nodes["follow_node"][2] == clock


def test_the_command_line_reaches_an_included_file_unless_the_name_is_a_common_one(run):
    given = {"lost_timeout": "5", "model": "yolov8n.pt"}
    argv = [f"{name}:={value}" for name, value in given.items()]
    nodes, _ = run(*declared(**given), include("track"), argv=argv)
    assert [nodes["tracker_node"][2][name] for name in given] == [5.0, ""]
