import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import tracker_ros
from tracker_ros.runtime.model import SHIPPED
from tracker_ros.trackers.registry import TRACKERS

ROOT = Path(__file__).parents[1]


def test_versions_agree():
    manifest = ElementTree.parse(ROOT / "package.xml")
    assert manifest.findtext("version") == tracker_ros.__version__ == version("tracker_ros")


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
