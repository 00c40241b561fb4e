import gc

import fake_gpu
import pytest


@pytest.fixture
def library():
    """The arguments of `fake_gpu.install`."""
    return {}


@pytest.fixture
def trt(monkeypatch, library):
    trt = fake_gpu.install(monkeypatch, **library)
    yield trt
    gc.collect()
    assert (trt.cuda.leaks(), trt.dangling) == (0, 0)
