import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Makes a wrongly typed message field raise, as it does on Humble.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
cv2.setNumThreads(1)


@pytest.fixture(autouse=True)
def private_engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKER_ROS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def real_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TRACKER_ROS_DATA", default))
    if not (folder / "dev").is_dir():
        pytest.skip(
            "no labelled real video: set TRACKER_ROS_DATA to a folder with dev/short, dev/long"
        )
    return folder / "dev"
