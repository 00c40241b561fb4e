import re
import sys

import pytest

from tracker_ros.errors import BackendError
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model


@pytest.mark.parametrize("backend", ["auto", "cpu", "tensorrt"])
def test_a_missing_back_end_names_the_interpreter(backend, monkeypatch):
    for module in ("onnxruntime", "cuda.bindings"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BackendError, match=re.escape(sys.executable)):
        open_runtime(Model.load("cacf"), backend)
