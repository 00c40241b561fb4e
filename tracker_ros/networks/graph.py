"""How a network says which graphs to export."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Graph:
    function: Callable[..., tuple[Tensor, ...]]
    inputs: dict[str, Tensor]
    """Examples, in the order of the function's arguments."""
    outputs: tuple[str, ...]
    exact: bool = True


def blank_crop(side: int) -> Tensor:
    return torch.zeros(1, side, side, 3, dtype=torch.uint8)


def as_state(*names: str) -> tuple[str, ...]:
    """Names for outputs that stay on the device and feed the inputs called `names`."""
    return tuple(f"next_{name}" for name in names)
