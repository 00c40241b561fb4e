import subprocess
import sys

import pytest

import tracker_ros


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lost_threshold": "0.3"}, "lost_threshold must be a number"),
        ({"lost_timeout": None}, "lost_timeout must be a number"),
        ({"name": ["recrn"]}, "unknown tracker"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(options, cause):
    with pytest.raises(tracker_ros.InputError, match=cause):
        tracker_ros.create(**options)


def test_a_missing_parameter_file_gets_no_traceback(tmp_path):
    command = [sys.executable, "-m", "tracker_ros.node", "--ros-args", "--params-file", "none.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "none.yaml" in done.stderr.splitlines()[-1]
