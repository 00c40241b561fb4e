import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import tracker_ros
from tracker_ros.runtime.model import SHIPPED


def test_versions_agree():
    manifest = ElementTree.parse(Path(__file__).parents[1] / "package.xml")
    assert manifest.findtext("version") == tracker_ros.__version__ == version("tracker_ros")


def test_shipped_models_stay_under_40_mb():
    assert 1e6 < sum(file.stat().st_size for file in SHIPPED.glob("*/*")) < 40e6


def test_the_library_and_its_commands_load_no_heavy_module():
    heavy = "{'torch', 'onnx', 'onnxruntime', 'rclpy', 'matplotlib', 'transformers'}"
    code = (
        f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules)))\n"
        "from tracker_ros.cli.main import main; main(['--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nset()\n")
