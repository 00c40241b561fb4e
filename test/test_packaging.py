import re
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

import tracker_ros
from tracker_ros.runtime.model import SHIPPED
from tracker_ros.trackers.registry import TRACKERS

ROOT = Path(__file__).parents[1]


def test_versions_agree():
    manifest = ElementTree.parse(ROOT / "package.xml")
    assert manifest.findtext("version") == tracker_ros.__version__ == version("tracker_ros")


@pytest.fixture
def declared(monkeypatch):
    """The arguments of setup.py's call."""
    arguments = {}
    monkeypatch.setattr("setuptools.setup", arguments.update)
    monkeypatch.setattr("setuptools.find_packages", lambda include: [])
    runpy.run_path(str(ROOT / "setup.py"))
    return arguments


def test_a_plain_install_brings_what_tracking_a_video_needs_and_no_torch(declared):
    names = {Requirement(line).name for line in declared["install_requires"]}
    assert names >= {"av", "onnxruntime", "opencv-python-headless"}
    assert "torch" not in names
    assert "cpu" in declared["extras_require"]


def test_the_rtx_requirements_are_the_extras(declared):
    listed = (ROOT / "requirements/rtx.txt").read_text().splitlines()[1:]
    assert listed == [line.partition(";")[0] for line in declared["extras_require"]["rtx"]]


def test_the_manifest_lists_what_the_node_imports():
    files = [*ROOT.glob("tracker_ros/node/*.py"), *ROOT.glob("launch/*.py")]
    statement = re.compile(r"^ *(?:from (\w+)\S* import |import (\w+)\S*(?: as \w+)?$)", re.M)
    imported = {a or b for file in files for a, b in statement.findall(file.read_text())}
    keys = {"cv2": "python3-opencv", "PIL": "python3-pil"}
    listed = {key.text for key in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    unlisted = {
        name
        for name in imported - sys.stdlib_module_names - {"tracker_ros"}
        if not listed & {name, f"python3-{name}", keys.get(name)}
    }
    assert unlisted - {"yolo_msgs"} == {"nav2_msgs"}  # Each comes with the program that sends it.


def test_shipped_models_stay_under_40_mb():
    assert 1e6 < sum(file.stat().st_size for file in SHIPPED.glob("*/*")) < 40e6


def test_a_build_has_every_model_and_every_trackers_decision(tmp_path):
    # In a copy, since a file list left by an earlier build could stand in for setup.py's.
    shutil.copytree(ROOT / "tracker_ros", tmp_path / "tracker_ros")
    command = [sys.executable, shutil.copy(ROOT / "setup.py", tmp_path), "build_py", "-d", "built"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    wanted = {f"longterm/decisions/{name}.json" for name in TRACKERS}
    wanted |= {str(file.relative_to(SHIPPED.parent)) for file in SHIPPED.glob("*/*")}
    assert "models/identity/card.txt" in wanted
    assert [name for name in wanted if not (tmp_path / "built/tracker_ros" / name).is_file()] == []


def test_the_library_and_its_commands_load_no_heavy_module():
    heavy = "{'av', 'torch', 'onnx', 'onnxruntime', 'rclpy', 'matplotlib', 'transformers'}"
    code = (
        f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules)))\n"
        "from tracker_ros.cli.main import main; main(['--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nset()\n")
