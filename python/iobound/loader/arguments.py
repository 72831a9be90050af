"""Checks the Loader's arguments, and gives them the form in which they are sent."""

from __future__ import annotations

import base64
import math
import operator
import os
from typing import Any


def whole(name: str, value: Any, least: int | None = None, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if least is not None and not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


def numbers(name: str, value: Any, count: int) -> list[float]:
    """Takes that many, or one for all."""
    value = value.tolist() if hasattr(value, "tolist") else value
    values = list(value) if isinstance(value, (list, tuple)) else [value]
    is_finite = all(
        isinstance(one, (int, float)) and not isinstance(one, bool) and abs(one) < 1e30 and math.isfinite(one) for one in values
    )
    if not is_finite or len(values) not in (1, count):
        raise ValueError(f"{name} must be one number or {count}, not {value!r}")
    return values * (count // len(values))


def size(value: Any) -> list[int]:
    return [whole("size", side, 1) for side in numbers("size", value, 2)]


def shares(name: str, value: Any) -> list[float]:
    """Takes a mean or a standard deviation for each channel."""
    values = numbers(name, value, 3)
    if max(values) > 1:
        raise ValueError(f"{name} is for pixels from 0 to 1, as in torchvision; divide {value!r} by 255")
    return values


def path(value: Any) -> str:
    """Gives a name's bytes, which need not be UTF-8."""
    return base64.b64encode(os.fsencode(os.path.expanduser(value))).decode()


def paths(data: Any) -> list[str]:
    named = list(data) if isinstance(data, (list, tuple)) else [data]
    if not named or not all(isinstance(one, (str, bytes, os.PathLike)) and os.fspath(one) for one in named):
        raise TypeError(f'give the path of the data, as in iobound.Loader("/data/train"), and not {type(data).__name__} {data!r:.60}')
    return [path(one) for one in named]


def choice(name: str, value: Any, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return str(value)
