import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tracker_ros.cli.checkup import probes
from tracker_ros.cli.checkup.environment import Environment
from tracker_ros.cli.checkup.trackers import judged
from tracker_ros.cli.checkup.trial import run_trial
from tracker_ros.cli.main import main
from tracker_ros.runtime import hardware, model
from tracker_ros.runtime.library import MODULES, NOT_INSTALLED

MISSING = "raise ModuleNotFoundError(name=__name__)"


def doctor(*options, **environment):
    command = [sys.executable, "-m", "tracker_ros", "doctor", "--tracker", "cacf", *options]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout


def test_a_sound_installation_passes():
    status, report = doctor()
    assert status == 0
    assert any(line.split()[:4] == ["ok", "cacf", "on", "cpu"] for line in report.splitlines())


@pytest.mark.parametrize(
    ("standard", "rtx", "expected"),
    [
        ("__version__ = '10.7.0'", "__version__ = '1.7.1'", "ok tensorrt TensorRT 10.7.0"),
        (MISSING, "__version__ = '1.7.1'", "ok tensorrt TensorRT-RTX 1.7.1"),
        (MISSING, MISSING, "note tensorrt neither TensorRT nor TensorRT-RTX is installed"),
        ("__version__ = '8.6.2'", MISSING, "FAULT tensorrt TensorRT 8.6.2 is too old"),
        (MISSING, "raise OSError('no libc')", "FAULT tensorrt tensorrt_rtx cannot be imported"),
    ],
)
def test_the_tensorrt_in_use_is_named_or_why_there_is_none(tmp_path, standard, rtx, expected):
    for module, code in zip(MODULES, (standard, rtx, MISSING), strict=True):
        (tmp_path / f"{module}.py").write_text(code)
    (tmp_path / "cv2.py").write_text(MISSING)  # Spares the trials.
    assert expected in " ".join(doctor(PYTHONPATH=str(tmp_path))[1].split())


@pytest.fixture
def findings_without(tmp_path, monkeypatch):
    """On a machine that has no TensorRT, lacks the given modules, and has `tmp_path` as root."""

    def findings(*missing):
        def version(name):
            is_found = name.removesuffix(".msg") not in missing
            return probes.Outcome(is_found, "1.0" if is_found else "ModuleNotFoundError")

        monkeypatch.setattr(probes, "version", version)
        monkeypatch.setattr(probes, "tensorrt", lambda: probes.Outcome(False, NOT_INSTALLED))
        monkeypatch.setattr(hardware, "ROOT", tmp_path)
        monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
        return {finding.subject: finding for finding in Environment().findings()}

    return lambda *missing: findings("cuda.bindings", *missing)


def test_only_a_jetson_is_told_to_install_jetpack(findings_without, tmp_path):
    on_pc = findings_without()
    assert "jetpack" not in on_pc["tensorrt"].fix
    assert on_pc["gpu"].fix is None
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").touch()
    on_jetson = findings_without()
    assert "sudo apt install nvidia-jetpack" in on_jetson["tensorrt"].fix
    assert "cuda-bindings" in on_jetson["gpu"].fix


def test_optional_packages_are_named_and_are_no_fault(findings_without, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    found = findings_without("av", "vision_msgs", "tf2_msgs")
    assert "pip install av" in found["av"].fix
    assert found["vision_msgs"].fix.endswith("apt install ros-humble-vision-msgs")
    assert found["tf2_msgs"].fix.endswith("apt install ros-humble-tf2-msgs")
    assert found["nav2_msgs"].fix is None
    assert not any(finding.is_fault for finding in found.values())
    assert "tf2_msgs" not in findings_without("rclpy", "tf2_msgs")


def test_a_damaged_identity_model_is_one_fault(tmp_path, monkeypatch, capsys):
    shipped = shutil.copytree(model.SHIPPED, tmp_path / "models")
    (shipped / "identity" / "scan.onnx").unlink()
    monkeypatch.setattr(model, "SHIPPED", shipped)
    monkeypatch.setattr(Environment, "findings", lambda self: iter(()))
    assert main(["doctor"]) == 1
    fault, fix = capsys.readouterr().out.splitlines()
    assert fault.split()[:2] == ["FAULT", "identity"]
    assert "scan.onnx is missing" in fault
    assert "reinstall" in fix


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
