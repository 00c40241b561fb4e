"""Tracker names to run a test on."""

import pytest

from tracker_ros.trackers.registry import EXPORTED, TRACKERS

SHIPPED_TRACKERS = [name for name in TRACKERS if name not in EXPORTED]
SAM2 = pytest.param("sam2", marks=pytest.mark.sam2)
