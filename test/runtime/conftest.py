import gc

import fake_gpu
import pytest

from tracker_ros.runtime import backends


@pytest.fixture
def library():
    """The arguments of `fake_gpu.install`."""
    return {}


@pytest.fixture
def trt(monkeypatch, library):
    trt = fake_gpu.install(monkeypatch, **library)
    monkeypatch.setattr(backends, "has_nvidia_gpu", lambda: True)
    yield trt
    gc.collect()
    assert (trt.cuda.leaks(), trt.dangling) == (0, 0)
