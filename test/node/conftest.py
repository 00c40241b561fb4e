import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from rig import Rig

from tracker_ros.node.loopback import confine_to_loopback, use_large_image_profile


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ros")
    confine_to_loopback(folder)
    use_large_image_profile(folder)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def start(ros, tmp_path):
    """Starts nodes. Each must exit on Ctrl-C with 0, and without a traceback."""
    rigs = []

    def start(code="", *, traceback=False, **parameters):
        rigs.append((Rig(tmp_path, code, **parameters), traceback))
        return rigs[-1][0]

    yield start
    exits = [rig.close() for rig, _ in rigs]
    for (rig, traceback), codes in zip(rigs, exits, strict=True):
        assert not any(codes), rig.log
        assert ("Traceback" in rig.log) == traceback, rig.log
