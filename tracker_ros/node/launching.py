"""For the launch files: arguments made from a node's parameters, in a scope of their own."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.logging import get_logger
from launch.substitutions import TextSubstitution
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from tracker_ros.node.parameters import Spec

COMMON_NAMES = {"autostart", "model", "namespace", "params_file", "rviz", "target_frame", "tracker"}
"""Arguments that yolo_ros, Nav2 and most robots' launch files have too, with other meanings."""
Arguments = Mapping[str, tuple[str, str]]
"""Each name's default and description."""


def describe(arguments: Arguments, start: Callable[[dict[str, str]], list]) -> LaunchDescription:
    """`start` turns the arguments' values into actions. No default leaks into other files."""

    def run(context: LaunchContext) -> list:
        _warn_of_misspellings(context, arguments)
        values = {name: context.launch_configurations[name] for name in arguments}
        for name in _foreign(context, values):
            if values[name] != arguments[name][0]:
                get_logger("tracker_ros").info(
                    f"{name}:={values[name]} is taken to be another launch file's; "
                    "if it is meant for tracker_ros, pass it to the include"
                )
            values[name] = arguments[name][0]
        return start(values)

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=run)])])


def node_arguments(specs: Mapping[str, Spec], params_file: str = "") -> Arguments:
    return {
        **{
            name: ("", f"{spec.description} {spec.allowed.capitalize()}".strip())
            for name, spec in _with_clock(specs).items()
        },
        "params_file": (params_file, "Parameters, which the other arguments override."),
        "namespace": ("", "For the node and its topics; give each tracker its own."),
    }


def node_action(
    executable: str,
    name: str,
    specs: Mapping[str, Spec],
    values: Mapping[str, str],
    topics: Mapping[str, str],
) -> Node:
    """`values` are those of `node_arguments`. What is empty is left alone, also in `topics`."""
    overrides: dict[str, Any] = {
        key: ParameterValue([TextSubstitution(text=values[key])], value_type=type(spec.default))
        for key, spec in _with_clock(specs).items()
        if values[key]
    }
    return Node(
        package="tracker_ros",
        executable=executable,
        name=name,
        namespace=values["namespace"],
        parameters=[source for source in (values["params_file"], overrides) if source],
        remappings=[(key, topic) for key, topic in topics.items() if topic],
        output="screen",
    )


def _with_clock(specs: Mapping[str, Spec]) -> dict[str, Spec]:
    return {**specs, "use_sim_time": Spec(False, "Follow /clock.")}


def _foreign(context: LaunchContext, names: Iterable[str]) -> set[str]:
    """Those whose value, if they have one, may have been meant for another file."""
    include = _own_include()
    if include is None:
        return set()
    passed = {
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in include.launch_arguments
    }
    own = passed | (_on_command_line(context) - COMMON_NAMES) | {"use_sim_time"}
    return {name for name in names if name not in own and not name.endswith("_topic")}


def _own_include() -> IncludeLaunchDescription | None:
    """`ros2 launch` too makes an include, with the command line's arguments.

    Launch keeps every file's arguments in one table, and has no call that says who set one. But it
    visits actions recursively, so ours is the nearest include on the stack.
    """
    entities = (caller.frame.f_locals.get("entity") for caller in inspect.stack(0))
    return next((e for e in entities if isinstance(e, IncludeLaunchDescription)), None)


def _on_command_line(context: LaunchContext) -> set[str]:
    return {word.partition(":=")[0] for word in context.argv}


def _warn_of_misspellings(context: LaunchContext, arguments: Arguments) -> None:
    for name in _on_command_line(context) - arguments.keys():
        if close := difflib.get_close_matches(name, arguments, 1, cutoff=0.85):
            get_logger("tracker_ros").warning(
                f"there is no argument {name}; did you mean {close[0]}?"
            )
