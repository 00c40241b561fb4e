"""What TensorRT-RTX adds to the GPU back end, on the stand-in."""

import sys

import fake_gpu
import pytest

from tracker_ros import BackendError
from tracker_ros.cli.main import main
from tracker_ros.runtime.engine_builder import trt_logger
from tracker_ros.runtime.engines import open_gpu
from tracker_ros.runtime.model import Model

MODEL = Model.load("cacf")
GRAPHS = len(MODEL.graphs)


@pytest.fixture
def library():
    return {"version": "1.7.1.116", "module": "tensorrt_rtx_bindings"}


def test_standard_tensorrt_comes_first_and_has_its_own_engines(trt, monkeypatch):
    assert str(open_gpu(MODEL).library) == "TensorRT-RTX 1.7.1.116"
    standard = fake_gpu.FakeTensorRT(trt.cuda, "10.3.0")
    monkeypatch.setitem(sys.modules, "tensorrt", standard)
    assert str(open_gpu(MODEL).library) == "TensorRT 10.3.0"
    assert len(standard.built) == len(trt.built) == GRAPHS


def test_it_replaces_a_standard_tensorrt_that_is_broken(trt, tmp_path, monkeypatch, caplog):
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvinfer.so.10 is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt")
    assert open_gpu(MODEL).library.api is trt
    assert "libnvinfer.so.10" in caplog.text


def test_kernels_are_compiled_once_and_kept_beside_the_engines(trt, tmp_path, capsys):
    assert main(["build", "--tracker", "cacf"]) == 0
    assert "on TensorRT-RTX 1.7.1.116" in capsys.readouterr().out
    engines = list(tmp_path.rglob("*.engine"))
    assert all(engine.with_suffix(".kernels").is_file() for engine in engines)
    open_gpu(MODEL)
    assert trt.compiled == len(engines) >= GRAPHS


@pytest.mark.parametrize("change", ["driver", "cut off"])
def test_unusable_kernels_are_replaced_and_the_engines_stay(trt, tmp_path, change):
    open_gpu(MODEL)
    if change == "driver":
        trt.driver = b"590.2"
    else:
        kernels = next(tmp_path.rglob("*.kernels"))
        kernels.write_bytes(kernels.read_bytes()[:-1])
    open_gpu(MODEL)
    open_gpu(MODEL)
    assert (len(trt.built), trt.compiled) == (GRAPHS, 2 * GRAPHS)


@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (fake_gpu.BuilderConfig, "set_compute_capability", False, "cannot build for this GPU"),
        (fake_gpu.RtxEngine, "create_runtime_config", None, "cannot make a runtime cache"),
        (fake_gpu.RuntimeConfig, "set_runtime_cache", False, "refuses its runtime cache"),
        (fake_gpu.RtxEngine, "create_execution_context", None, "cannot make a context"),
    ],
)
def test_refusals_are_named(trt, monkeypatch, owner, name, value, cause):
    monkeypatch.setattr(owner, name, lambda *_: value)
    with pytest.raises(BackendError, match=cause):
        open_gpu(MODEL)


def test_the_stand_in_has_only_calls_that_tensorrt_rtx_has(rtx):
    api = rtx.api
    config = api.Builder(trt_logger(api)).create_builder_config()
    for ours, theirs in (
        (fake_gpu.BuilderConfig, config),
        (fake_gpu.RtxEngine, api.ICudaEngine),
        (fake_gpu.RtxContext, api.IExecutionContext),
        (fake_gpu.RuntimeConfig, api.IRuntimeConfig),
        (fake_gpu.RuntimeCache, api.IRuntimeCache),
    ):
        assert {name for name in dir(ours) if not name.startswith("_")} <= set(dir(theirs))
    assert set(fake_gpu.Flag.__members__) <= set(api.BuilderFlag.__members__)
    assert set(fake_gpu.Capability.__members__) <= set(api.ComputeCapability.__members__)
