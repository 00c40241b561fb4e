"""What the machine has, read from Linux's files, so that it needs no driver or library."""

from __future__ import annotations

from pathlib import Path

ROOT = Path("/")
NVIDIA_VENDOR, DISPLAY_CLASS = "0x10de", "0x03"
DRIVER_FILES = "dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so"
"""Signs of a GPU where the PCI bus is hidden, as in some containers and in WSL."""


def is_jetson() -> bool:
    return (ROOT / "etc/nv_tegra_release").exists()


def has_nvidia_gpu() -> bool:
    """True even if its driver is missing, or it was not passed into this container."""
    return (
        is_jetson()
        or any((ROOT / name).exists() for name in DRIVER_FILES)
        or any(map(_is_nvidia_gpu, ROOT.glob("sys/bus/pci/devices/*")))
    )


def _is_nvidia_gpu(device: Path) -> bool:
    try:
        vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
    except OSError:
        return False
    return vendor.startswith(NVIDIA_VENDOR) and kind.startswith(DISPLAY_CLASS)
