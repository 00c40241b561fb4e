import os
import platform
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

from tracker_ros.runtime.library import TensorRtRtx

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Makes a wrongly typed message field raise, as it does on Humble.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
cv2.setNumThreads(1)


@pytest.fixture(autouse=True)
def private_cache(request, tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKER_ROS_CACHE", str(tmp_path / "cache"))
    if request.node.get_closest_marker("sam2"):
        (tmp_path / "cache").mkdir()
        (tmp_path / "cache" / "models").symlink_to(request.getfixturevalue("exported_sam2").parent)


@pytest.fixture(scope="session")
def exported_sam2(tmp_path_factory):
    """The published weights, downloaded and exported as a user would."""
    cache = tmp_path_factory.mktemp("cache")
    command = [sys.executable, "-m", "tracker_ros", "export", "sam2"]
    subprocess.run(command, env=os.environ | {"TRACKER_ROS_CACHE": str(cache)}, check=True)
    return cache / "models" / "sam2"


@pytest.fixture
def rtx():
    if platform.machine() != "x86_64":
        pytest.skip("TensorRT-RTX is built for x86-64 only")
    import tensorrt_rtx_bindings

    library = TensorRtRtx(tensorrt_rtx_bindings)
    library.target = "SM86"
    return library


@pytest.fixture
def real_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TRACKER_ROS_DATA", default))
    if not (folder / "dev").is_dir():
        pytest.skip(
            "no labelled real video: set TRACKER_ROS_DATA to a folder with dev/short, dev/long"
        )
    return folder / "dev"
