from contextlib import closing

import numpy as np
import pytest
from drawn import scene

from tracker_ros import BackendError
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.tensors import Roles, Signature, TensorSpec


@pytest.fixture
def trt(trt):
    trt.builds_fp16 = False
    return trt


@pytest.fixture(params=["cpu", "tensorrt"])
def runtime(request, trt):
    with closing(opened(request.param)) as runtime:
        yield runtime


def opened(backend):
    return open_runtime(Model.load("recrn"), backend)


def learned(runtime, state=None, seed=0):
    state = state or runtime.new_state()
    runtime.run("describe", crop=[scene(size=(128, 128), seed=seed)])
    runtime.run("learn", state, box=[[64, 64, 40, 40]], rates=np.full((2, 2), 0.5))
    return state


def response(runtime, state):
    runtime.run("describe", crop=[scene(size=(128, 128), seed=0)])
    return runtime.run("locate", state, recency=[0.5, 0.5], fusion=[1, 1, 1])["response"].tolist()


def test_a_new_state_is_zeros_and_holds_no_scratch(runtime):
    learned(runtime)
    arrays = runtime.new_state().save()
    assert not any(array.any() for array in arrays.values())
    kilobytes = [
        sum(x.nbytes for x in d.values()) // 1000 for d in (arrays, runtime.read_scratch())
    ]
    assert kilobytes == [202, 147]


def test_a_copy_outlasts_the_learning_and_the_freeing_of_its_original(runtime):
    state = learned(runtime)
    copy, before = state.copy(), response(runtime, state)
    assert response(runtime, learned(runtime, state, seed=1)) != before
    state.free()
    for seed in range(3):  # These take any memory that has been released.
        learned(runtime, seed=seed + 2)
    assert response(runtime, copy) == before


@pytest.mark.parametrize("backend", ["cpu", "tensorrt"])
def test_a_saved_state_is_restored_on_any_back_end(runtime, backend):
    state, other = learned(runtime), opened(backend)
    arrays, restored = state.save(), other.new_state()
    restored.restore(arrays)
    for array in arrays.values():
        array.fill(np.nan)
    assert response(other, restored) == response(runtime, state)


def test_freed_states_give_their_memory_to_new_ones(trt):
    runtime = opened("tensorrt")
    states = [learned(runtime) for _ in range(8)]
    trt.cuda.allocations_left = 0
    for state in states:
        state.free()
    states = [learned(runtime) for _ in range(8)]
    with pytest.raises(BackendError, match="out of memory"):
        states += [learned(runtime) for _ in range(8)]


def test_a_missing_foreign_freed_or_misshapen_state_is_an_error(runtime):
    freed = runtime.new_state()
    freed.free()
    for state, cause in ((None, "needs"), (opened("cpu").new_state(), "same"), (freed, "freed")):
        with pytest.raises(BackendError, match=cause):
            response(runtime, state)
    state = learned(runtime)
    before = response(runtime, state)
    with pytest.raises(BackendError, match="template of the state has shape"):
        state.restore(state.save() | {"template": np.zeros(3)})
    assert response(runtime, state) == before


def test_a_state_that_outlives_its_runtime_touches_no_freed_memory(trt):
    runtime = opened("tensorrt")
    state = learned(runtime)
    arrays = state.save()
    runtime.close()
    for use in (state.save, lambda: state.restore(arrays)):
        with pytest.raises(BackendError, match="closed"):
            use()


@pytest.mark.parametrize("name", ["filter", "history"])
def test_only_learning_may_carry_anything_from_call_to_call(name):
    spec = TensorSpec((1,), np.dtype("f4"))
    graphs = {
        "learn": Signature({}, {"next_filter": spec}),
        "locate": Signature({"history": spec}, {f"next_{name}": spec}),
    }
    with pytest.raises(BackendError, match=f"only graph learn may update {name}"):
        Roles(graphs)
