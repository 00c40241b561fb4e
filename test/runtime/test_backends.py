import re
import sys

import pytest

from tracker_ros.errors import BackendError
from tracker_ros.runtime import hardware
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model


@pytest.mark.parametrize("backend", ["auto", "cpu", "tensorrt"])
def test_a_missing_back_end_names_the_interpreter(backend, monkeypatch):
    for module in ("onnxruntime", "cuda.bindings"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BackendError, match=re.escape(sys.executable)):
        open_runtime(Model.load("cacf"), backend)


def pci_device(vendor, kind):
    folder = "sys/bus/pci/devices/0000:01:00.0"
    return {f"{folder}/vendor": f"{vendor}\n", f"{folder}/class": f"{kind}\n"}


@pytest.mark.parametrize(
    ("files", "warns"),
    [
        pytest.param({}, False, id="nothing"),
        pytest.param(pci_device("0x8086", "0x030000"), False, id="Intel graphics"),
        pytest.param(pci_device("0x10de", "0x060400"), False, id="NVIDIA bridge"),
        pytest.param(pci_device("0x10de", "0x030200"), True, id="GPU without its driver"),
        pytest.param({"dev/nvidiactl": ""}, True, id="container"),
        pytest.param({"etc/nv_tegra_release": "# R36"}, True, id="Jetson"),
    ],
)
def test_falling_back_warns_only_where_there_is_a_gpu(files, warns, tmp_path, monkeypatch, caplog):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(hardware, "ROOT", tmp_path)
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    caplog.set_level("INFO")
    assert open_runtime(Model.load("cacf")).backend == "cpu"
    assert [record.levelname for record in caplog.records] == ["WARNING"] * warns
    assert ("cuda-bindings is needed" in caplog.text) == warns
