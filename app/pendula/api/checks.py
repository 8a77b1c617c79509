"""The types of Python's arguments. Commands and files give only text, so the code below here takes that for granted."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pendula.errors import InputError
from pendula.experiment.settings import SETTINGS
from pendula.model.values import Values

Quantity = float | str  # 0.5, "-pi/2", "120deg"
PathLike = str | os.PathLike[str]
Size = int | str | tuple[int, int]  # 800, "1280x720"
Span = str | tuple[str, Quantity, Quantity]  # "theta1=-pi:pi", ("theta1", -3, 3)


def wrong_type(name: str, given: object, wanted: str) -> InputError:
    return InputError(
        f"it must be {wanted}, not {'None' if given is None else type(given).__name__}.", key=name
    )


def check_texts(**arguments: object) -> None:
    """None stands for one that was not given."""
    for name, given in arguments.items():
        if not isinstance(given, str | None):
            raise wrong_type(name, given, "text")


def check_flags(**arguments: object) -> None:
    for name, given in arguments.items():
        if not isinstance(given, int | np.bool_ | None) or given not in (True, False, None):
            raise wrong_type(name, given, "True or False")


def path_of(given: Any, name: str = "path") -> Path:
    if not (isinstance(given, str | os.PathLike) and isinstance(text := os.fspath(given), str)):
        raise wrong_type(name, given, "text or a path")
    if "\0" in text:
        raise InputError("a file's name cannot hold a null character.", key=name)
    return Path(text)


def names_of(name: str, given: Any) -> list[str]:
    """One name, or several."""
    names = list(given) if isinstance(given, list | tuple) or np.ndim(given) == 1 else [given]
    if not all(isinstance(each, str) for each in names):
        raise wrong_type(name, given, "a name or a list of names")
    return names


def without_arrays(given: Any) -> Any:
    """The same lists and dictionaries, with lists or numbers for NumPy's arrays."""
    if isinstance(given, Mapping):
        return {key: without_arrays(each) for key, each in given.items()}
    if isinstance(given, list | tuple):
        return [*map(without_arrays, given)]
    return without_arrays(given.tolist()) if isinstance(given, np.ndarray) else given


def values_and_settings(given: Values) -> tuple[Values, dict[str, Values]]:
    """No value is a dictionary, so `view={...}` is a table of settings even where a parameter has that name."""
    tables: dict[str, Values] = {
        name: {str(key): without_arrays(setting) for key, setting in each.items()}
        for name, each in given.items()
        if name in SETTINGS and isinstance(each, Mapping)
    }
    return {
        name: without_arrays(each) for name, each in given.items() if name not in tables
    }, tables


def advice(package: str) -> str:
    """For one that the optional extras bring."""
    return f"It needs {package}. Install that with: pip install {package}"
