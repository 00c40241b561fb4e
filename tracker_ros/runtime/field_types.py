"""Holds settings that come from a file or a caller to the types that their class declares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from numbers import Integral, Real
from typing import Any, get_args, get_origin, get_type_hints

from tracker_ros.errors import InputError

KINDS: dict[Any, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    bool: (bool, "true or false"),
}
_hints = cache(get_type_hints)


def check_types(owner: type, values: Mapping[str, Any]) -> None:
    hints = _hints(owner)
    for name in values.keys() & hints.keys():
        _check(name, values[name], hints[name])


def _check(name: str, value: Any, hint: Any) -> None:
    if get_origin(hint) is tuple:
        parts = get_args(hint)
        is_open = parts[-1] is Ellipsis
        if not isinstance(value, list | tuple) or not (is_open or len(value) == len(parts)):
            count = "" if is_open else f" of {len(parts)}"
            raise InputError(f"{name} must be a list{count}, not {value!r:.40}")
        for index, each in enumerate(value):
            _check(f"each of {name}", each, parts[0 if is_open else index])
    elif hint in KINDS:
        kind, words = KINDS[hint]
        is_kind = isinstance(value, kind) and isinstance(value, bool) == (hint is bool)
        if not is_kind or (isinstance(value, float) and math.isnan(value)):
            raise InputError(f"{name} must be {words}, not {value!r:.40}")
