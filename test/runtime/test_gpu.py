import errno
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_gpu
import numpy as np
import pytest
from drawn import START, scene, walk
from fake_gpu import Kind

import tracker_ros
from tracker_ros import BackendError
from tracker_ros.cli.main import main
from tracker_ros.frame import Frame
from tracker_ros.runtime import cuda
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.recrn import Recrn

LOCATE = {"recency": [0, 0], "fusion": [1, 1, 1]}
GRAPHS = len(Model.load("recrn").graphs)


def open_recrn(backend="tensorrt"):
    return open_runtime(Model.load("recrn"), backend)


def track(name, backend):
    tracker, images = tracker_ros.create(name, backend=backend), [*map(scene, walk(6))]
    tracker.init(images[0], START)
    results = [tracker.update(image) for image in images[1:] + [scene()] * 5]
    tracker.close()
    return tracker.backend, results


@pytest.mark.parametrize(
    ("module", "version", "captures"),
    [
        ("tensorrt", "10.3.0", True),
        ("tensorrt", "11.1.0", False),
        ("tensorrt_rtx_bindings", "1.7.1.116", True),
        ("tensorrt_rtx", "1.2.0.44", False),
    ],
)
def test_fp32_tracks_exactly_as_the_cpu_does_and_frees_everything(
    monkeypatch, module, version, captures
):
    _, expected = track("recrn", "cpu")
    trt = fake_gpu.install(monkeypatch, version, module)
    trt.builds_fp16, trt.captures = False, captures
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert track("recrn", "auto") == ("tensorrt", expected)
    assert expected[0].box
    assert not expected[-1].box
    assert bool(trt.cuda.replays) == captures
    assert trt.cuda.leaks() == 0


def test_a_call_is_one_replay_with_one_copy_each_way_and_state_stays_on_the_device(trt):
    runtime = open_recrn()
    state, trt.cuda.allocations_left, trt.cuda.replays = runtime.new_state(), 0, 0

    def transfers(graph, **inputs):
        trt.cuda.copies = []
        runtime.run(graph, state, **inputs)
        return [copy for copy in trt.cuda.copies if copy[0] is not Kind.cudaMemcpyDeviceToDevice]

    up, down, crop = (
        Kind.cudaMemcpyHostToDevice,
        Kind.cudaMemcpyDeviceToHost,
        np.zeros((1, 128, 128, 3)),
    )
    assert transfers("describe", crop=crop) == [(up, crop.size)]
    assert transfers("learn", box=[[64, 64, 40, 40]], rates=np.ones((2, 2))) == [(up, 256 + 16)]
    assert transfers("locate", **LOCATE) == [(up, 256 + 8), (down, 4 * (32**2 + 5 * 16**2))]
    assert trt.cuda.replays == 3


@pytest.mark.parametrize("targets", [1, 3])
def test_recrn_waits_once_a_frame_for_each_target_and_allocates_no_more(trt, targets):
    tracker = Recrn(Model.load("recrn"), open_recrn())
    states = [tracker.start(Frame(scene(START), 0), START) for _ in range(targets)]
    for index, box in enumerate(walk(30)):
        if index == 10:
            trt.cuda.waits = trt.cuda.allocations_left = 0
        frame = Frame(scene(box), index / 30)
        for state in states:
            tracker.learn(state, frame, tracker.locate(state, frame, box)[0])
    assert min(state.updated for state in states) > 0.8
    assert trt.cuda.waits == 20 * targets


def test_a_tracked_recrn_frame_waits_at_most_twice_on_average(trt):
    tracker = tracker_ros.create("recrn", backend="tensorrt")
    tracker.init(scene(START), START)
    trt.cuda.waits, boxes = 0, walk(90)
    assert all(tracker.update(scene(box)).box for box in boxes)
    assert trt.cuda.waits / len(boxes) <= 2


def test_calls_that_do_not_wait_never_overwrite_inputs_that_are_still_to_be_uploaded(trt):
    trt.builds_fp16, learned = False, []
    for runtime in (open_recrn("cpu"), open_recrn()):
        states = [runtime.new_state() for _ in range(3)]
        for seed, state in enumerate(states):
            runtime.run("describe", crop=[scene(size=(128, 128), seed=seed)])
            runtime.run("learn", state, box=[[60 + seed, 64, 40, 40]], rates=np.ones((2, 2)))
        learned.append([state.save() for state in states])
    np.testing.assert_equal(*learned)


def test_only_graphs_without_filter_maths_may_use_fp16(trt):
    open_recrn()
    assert trt.built == [not exact for exact in Model.load("recrn").graphs.values()]
    assert 0 < sum(trt.built) < GRAPHS


def test_nodes_that_start_together_or_later_build_once(trt):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(open_recrn, ["tensorrt"] * 3))
    assert len(trt.built) == GRAPHS


@pytest.mark.parametrize("change", ["gpu", "version", "cut off", "unloadable"])
def test_a_foreign_or_damaged_engine_is_rebuilt(trt, tmp_path, change):
    open_recrn()
    if change == "gpu":
        trt.cuda.name = b"Another"
    elif change == "version":
        trt.__version__ = "10.7.0"
    elif change == "unloadable":
        trt.unloadable = 1
    else:
        engine = next(tmp_path.rglob("*.engine"))
        engine.write_bytes(engine.read_bytes()[:-9])
    open_recrn()
    assert len(trt.built) == 2 * GRAPHS


def test_it_runs_without_a_writable_cache(trt, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert open_recrn().backend == "tensorrt"
    assert "cannot store engines" in caplog.text


def test_a_full_cache_keeps_no_scrap_and_fails_only_the_build_command(trt, tmp_path, monkeypatch):
    def fill_up(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert open_recrn().backend == "tensorrt"
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"lock"}
    assert main(["build", "--tracker", "cacf"]) == 1


def test_after_the_build_command_a_start_builds_nothing(trt, capsys):
    trt.builds_fp16 = False
    assert open_recrn().precision == "fp32"
    trt.builds_fp16 = True
    assert main(["build", "--tracker", "recrn"]) == 0
    assert "recrn: ready in fp16" in capsys.readouterr().out
    trt.built.clear()
    tracker_ros.create("recrn", backend="tensorrt")
    assert trt.built == []


def test_the_build_command_builds_a_redetector_only_if_it_is_named(trt, capsys):
    folder = Model.load("redetector").folder
    for options, more in (([], []), ([f"--redetector={folder}"], ["redetector"])):
        assert main(["build", "--tracker=cacf", *options]) == 0
        lines = capsys.readouterr().out.splitlines()[:-1]
        assert [line.split(":")[0] for line in lines] == ["cacf", "identity", *more]
    trt.built.clear()
    tracker_ros.create("cacf", backend="tensorrt", redetector=folder)
    assert trt.built == []


def test_only_the_model_whose_engines_are_refused_falls_back(trt, caplog):
    def spoil_identity(message):
        trt.distortion = lambda has_tf32: 1.1 if "identity" in message else 1

    tracker = tracker_ros.create("cacf", progress=spoil_identity)
    assert tracker.backend == "tensorrt+cpu"
    assert "identity runs on the CPU" in caplog.text
    spoil_identity("")
    trt.cuda.replays = 0
    tracker.init(scene(START), START)
    assert all(tracker.update(scene(box)).box.overlap(box) > 0.7 for box in walk(6))
    assert trt.cuda.replays
    tracker.close()
    with pytest.raises(BackendError, match="identity engines are refused"):
        tracker_ros.create("cacf", backend="tensorrt", progress=spoil_identity)


def test_changed_weights_get_new_engines(trt, tmp_path):
    folder = shutil.copytree(Model.load("recrn").folder, tmp_path / "model")
    model = Model.load("recrn", folder)
    with (folder / "weights.bin").open("ab") as weights:
        weights.write(b"changed")
    model.write_checksums()
    open_recrn()
    open_runtime(Model.load("recrn", folder), "tensorrt")
    assert len(trt.built) == 2 * GRAPHS


def test_a_wrong_engine_is_rebuilt_in_fp32_and_that_is_remembered(trt):
    trt.distortion = lambda has_tf32: 1.1 if has_tf32 else 1
    open_recrn()
    open_recrn()
    assert trt.built[GRAPHS:] == [False] * GRAPHS


@pytest.mark.parametrize("factor", [1.1, np.nan])
def test_an_engine_that_stays_wrong_is_refused(trt, tmp_path, caplog, factor):
    trt.distortion = lambda has_tf32: factor
    with pytest.raises(BackendError, match=r"fp32 .* of graph describe is off by"):
        open_recrn()
    assert not list(tmp_path.rglob("*.engine"))
    assert open_recrn("auto").backend == "cpu"
    assert "runs on the CPU" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda trt: setattr(trt.cuda, "devices", 0), "no CUDA device"),
        (lambda trt: setattr(trt.cuda, "allocations_left", 7), "out of memory"),
        (lambda trt: setattr(trt, "__version__", "8.6.2"), "too old"),
        (lambda trt: setattr(trt, "launches", False), "failed to run"),
    ],
)
def test_faults_are_named(trt, fault, cause):
    fault(trt)
    with pytest.raises(BackendError, match=cause):
        open_recrn()


def test_the_stand_in_notices_a_read_before_synchronising(trt, monkeypatch):
    runtime = open_recrn()
    with monkeypatch.context() as patch:
        patch.setattr(cuda.Stream, "synchronise", lambda self: None)
        assert np.isnan(runtime.run("locate", runtime.new_state(), **LOCATE)["response"]).all()


@pytest.mark.parametrize("backend", ["cpu", "tensorrt"])
def test_misuse_is_an_error_and_never_touches_freed_memory(trt, backend):
    runtime = open_recrn(backend)
    with pytest.raises(BackendError, match=r"has shape \(3,\), not \(1,\)"):
        runtime.run("locate", **LOCATE | {"fusion": [1]})
    with pytest.raises(BackendError, match="takes"):
        runtime.run("locate")
    runtime.close()
    runtime.close()
    with pytest.raises(BackendError, match="closed"):
        runtime.run("locate", **LOCATE)


def test_the_stand_in_has_only_calls_that_cuda_bindings_has():
    from cuda.bindings import runtime

    assert {name for name in vars(fake_gpu.FakeCuda) if name.startswith("cuda")} <= set(
        dir(runtime)
    )
    assert set(Kind.__members__) <= set(runtime.cudaMemcpyKind.__members__)
    assert set(fake_gpu.CaptureMode.__members__) <= set(runtime.cudaStreamCaptureMode.__members__)
