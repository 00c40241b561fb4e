"""Declares a node's parameters from one table, and checks every value against it."""

from __future__ import annotations

import argparse
import difflib
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, parse_box


@dataclass(frozen=True)
class Spec:
    default: Any
    description: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    parse: Callable[[Any], Any] | None = None

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.limits:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            return f"{kind} from {self.limits[0]:g} to {self.limits[1]:g}"
        return "" if self.parse else "true or false" if isinstance(self.default, bool) else "text"

    def checked(self, name: str, value: Any) -> Any:
        if self.parse:
            return self.parse(value)
        if type(value) is int and isinstance(self.default, float):
            value = float(value)
        if (
            type(value) is not type(self.default)
            or (self.choices and value not in self.choices)
            or (self.limits and not self.limits[0] <= value <= self.limits[1])
        ):
            raise InputError(f"{name} must be {self.allowed}, not {value!r:.60}")
        return value

    def descriptor(self) -> ParameterDescriptor:
        # Dynamic typing lets `lost_timeout: 0` mean 0.0; `checked` holds the types instead.
        descriptor = ParameterDescriptor(
            description=self.description, additional_constraints=self.allowed, dynamic_typing=True
        )
        if self.limits and isinstance(self.default, int):
            first, last = map(int, self.limits)
            descriptor.integer_range = [IntegerRange(from_value=first, to_value=last, step=1)]
        elif self.limits:
            low, high = self.limits
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
        return descriptor


def declare(
    node: Node, specs: Mapping[str, Spec], on_change: Callable[[dict[str, Any]], None]
) -> dict[str, Any]:
    """The values, kept current. `on_change` refuses a change by raising `InputError`."""
    values = {}
    given = node._parameter_overrides  # rclpy has no public way to see a misspelt name.
    for name in given.keys() - specs.keys():
        if close := difflib.get_close_matches(name, specs, 1, cutoff=0.85):
            node.get_logger().warning(f"there is no parameter {name}; did you mean {close[0]}?")
    for name, spec in specs.items():
        values[name] = spec.checked(name, given[name].value if name in given else spec.default)
        node.declare_parameter(name, spec.default, spec.descriptor())

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = {
                p.name: specs[p.name].checked(p.name, p.value)
                for p in parameters
                if p.name in specs
            }
            on_change(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        values.update(changes)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)
    return values


def usage(program: str, summary: str, specs: Mapping[str, Spec]) -> argparse.ArgumentParser:
    """A parser that knows only `--help`; the other arguments are ROS's."""
    lines = ["parameters, with their defaults:"]
    for name, spec in specs.items():
        default = str(spec.default).lower() or '""'
        text = spec.description + (f" It is {spec.allowed}." if spec.choices or spec.limits else "")
        lines += [f"  {name}:={default}", textwrap.indent(textwrap.fill(text, 72), " " * 6)]
    return argparse.ArgumentParser(
        program,
        usage="%(prog)s [--ros-args [-r TOPIC:=NAME]... [-p PARAMETER:=VALUE]...]",
        description=textwrap.fill(summary, 78),
        epilog="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def optional_box(value: Any) -> Box | None:
    """From a list of numbers or from text such as `10, 20, 30, 40`; None if it is empty."""
    if value is None or (hasattr(value, "__len__") and not len(value)):
        return None
    return parse_box(value)
