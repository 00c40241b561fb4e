import os
import subprocess
import sys

import numpy as np
import pytest

from tracker_ros.cli.checkup.trackers import judged
from tracker_ros.cli.checkup.trial import run_trial


def doctor(*options, **environment):
    command = [sys.executable, "-m", "tracker_ros", "doctor", "--tracker", "cacf", *options]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout


def test_a_sound_installation_passes():
    status, report = doctor()
    assert status == 0
    assert any(line.split()[:4] == ["ok", "cacf", "on", "cpu"] for line in report.splitlines())


def test_broken_libraries_and_colcons_interpreter_are_named_with_their_fixes(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    (tmp_path / "platformdirs.py").write_text("raise ModuleNotFoundError")
    (tmp_path / "tensorrt.py").write_text("__version__ = '10.3.0'")
    (tmp_path / "lib/tracker_ros").mkdir(parents=True)
    (tmp_path / "lib/tracker_ros/tracker_node").write_text(f"#!{tmp_path}/python3\n")
    status, report = doctor(
        PYTHONPATH=str(tmp_path), AMENT_PREFIX_PATH=str(tmp_path), CUDA_VISIBLE_DEVICES=""
    )
    assert status == 1
    for text in (
        "rosdep",
        "python3-opencv" if np.__version__.startswith("1.") else "built for NumPy 1",
        "the process died",
        "NVIDIA's driver",
        "-m colcon build",
    ):
        assert text in report


@pytest.mark.parametrize(("shift", "is_fault"), [(0.2, False), (8, True)])
def test_boxes_that_differ_from_the_cpus_are_a_fault(shift, is_fault):
    on_cpu = run_trial("cacf", "cpu")
    other = on_cpu | {"boxes": [box and box.shifted(shift, 0) for box in on_cpu["boxes"]]}
    assert judged("cacf", other, on_cpu).is_fault == is_fault
