"""Checks on the types of Python's arguments.

Commands and files give only text and plain lists, so the code below api/ takes those for granted.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pendula.errors import InputError, within
from pendula.experiment.settings import SETTINGS
from pendula.model.values import Values
from pendula.simulation.run import Array
from pendula.simulation.times import END_TIME, MAX_ROWS

Amount = float | str  # 0.5, "-pi/2" or "120deg"
PathLike = str | os.PathLike[str]
Pixels = int | str | tuple[int, int]  # 800, "1280x720" or (1280, 720)
NamedRange = str | tuple[str, Amount, Amount]  # "theta1=-pi:pi" or ("theta1", -3, 3)


def wrong_type(name: str, given: object, wanted: str) -> InputError:
    """Make the error for an argument of the wrong type.

    Args:
        name: The argument's name.
        given: What was passed.
        wanted: What it should be, in words.
    """
    kind = "None" if given is None else type(given).__name__
    return InputError(f"it must be {wanted}, not {kind}.", key=name)


def check_texts(**arguments: object) -> None:
    """Refuse any of the `arguments` that is neither text nor None."""
    for name, given in arguments.items():
        if not isinstance(given, str | None):
            raise wrong_type(name, given, "text")


def check_flags(**arguments: object) -> None:
    """Refuse any of the `arguments` that is not True, False or None."""
    for name, given in arguments.items():
        if not isinstance(given, int | np.bool_ | None) or given not in (True, False, None):
            raise wrong_type(name, given, "True or False")


def path_of(given: Any, name: str = "path") -> Path:
    """Read an argument that names a file.

    Args:
        given: What was passed.
        name: The argument's name, for the error.
    """
    if not isinstance(given, str | os.PathLike):
        raise wrong_type(name, given, "text or a path")
    text = os.fspath(given)
    if not isinstance(text, str):
        raise wrong_type(name, given, "text or a path")
    if "\0" in text:
        raise InputError("a file's name cannot hold a null character.", key=name)
    return Path(text)


def names_of(name: str, given: Any) -> list[str]:
    """Read an argument that is one name or a list of them.

    Args:
        name: The argument's name, for the error.
        given: What was passed.
    """
    is_list = isinstance(given, list | tuple) or np.ndim(given) == 1
    names = list(given) if is_list else [given]
    if not all(isinstance(item, str) for item in names):
        raise wrong_type(name, given, "a name or a list of names")
    return names


def without_arrays(given: Any) -> Any:
    """Copy the lists and dictionaries in `given`, with lists or numbers for NumPy's arrays."""
    if isinstance(given, Mapping):
        return {key: without_arrays(item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [without_arrays(item) for item in given]
    if isinstance(given, np.ndarray):
        return without_arrays(given.tolist())
    return given


def values_and_settings(keywords: Values) -> tuple[Values, dict[str, Values], object]:
    """Sort the `keywords` of `load` or `set` into values, tables of settings, and any keyframes.

    No value is a dictionary, so `view={...}` is a table even where a parameter is called "view".
    Likewise, `keyframes=[...]` is not a parameter of that name.
    """
    values = {}
    keyframes = None
    tables: dict[str, Values] = {}
    for name, given in keywords.items():
        if name in SETTINGS and isinstance(given, Mapping):
            tables[name] = {str(key): without_arrays(item) for key, item in given.items()}
        elif name == "keyframes" and isinstance(given, list | tuple | Mapping):
            keyframes = given
        else:
            values[name] = without_arrays(given)
    return values, tables, keyframes


def read_times(given: Any, start: float) -> Array:
    """Read the argument `times`, which lists the times of a run's rows.

    Args:
        given: What was passed.
        start: The time at which the run begins, in s.
    """
    with within("times"):
        times = _as_floats(given)
        _check_ascending(times)
        if times[0] < start:
            beginning = "the start, at 0 s"
            if start:
                beginning = f"the experiment's snapshot, which is at {start:g} s"
            raise InputError(f"{times[0]} is before {beginning}.")
        if times[-1] > END_TIME.most:
            raise InputError(f"{times[-1]:g} is past the limit of {END_TIME.most:g} s.")
    return times


def _as_floats(given: Any) -> Array:
    """Make a flat array of floats from a list that is not empty and not too long."""
    not_a_list = InputError("it must be a list or an array of numbers.")
    try:
        length = len(given)
    except (TypeError, OverflowError):
        raise not_a_list from None
    if length > MAX_ROWS:  # asked first, so that a huge `range` is never made into an array
        raise InputError("there are more than the limit of 100 million.")
    try:
        times = np.asarray(given)
    except (TypeError, ValueError, OverflowError):
        raise not_a_list from None
    if times.ndim != 1 or times.dtype.kind not in "iuf" or length == 0:
        raise InputError("it must be a flat list or array of one or more numbers, in seconds.")
    return times.astype(np.float64)


def _check_ascending(times: Array) -> None:
    """Refuse the first time that is not finite, or that is earlier than the one before it."""
    not_finite = np.flatnonzero(~np.isfinite(times))
    if len(not_finite):
        index = not_finite[0]
        raise InputError(f"{times[index]}, at index {index}, is not a finite number.")
    descents = np.flatnonzero(times[1:] < times[:-1])
    if len(descents):
        index = descents[0] + 1
        raise InputError(
            f"they must ascend, but {times[index]}, at index {index}, follows {times[index - 1]}."
        )


def install_advice(package: str) -> str:
    """Say how to install an optional `package`."""
    return f"It needs {package}. Install that with: pip install {package}"
