"""A Python controller's `memory`: what it may hold, and how a snapshot, which has only floats by name, keeps it.

Each number keeps its type, since a counter that came back as a float could no longer index a list.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pendula.errors import InputError, PendulaError

Memory = dict[str | int, float]

LARGEST_WHOLE = 2**53  # that a float holds exactly
_PLAIN = "#memory "  # before the name of a float
_TYPED = "#memory:"  # before a type and a key, in JSON, for any other entry
_TYPES = {"bool": bool, "int": int, "float": float}


def checked(memory: Mapping[Any, Any]) -> Memory:
    """With Python's numbers for NumPy's. Raises PendulaError, which names the entry, for anything else."""
    kept: Memory = {}
    for given_key, given in memory.items():
        key, value = _plain(given_key), _plain(given)
        entry = f"memory[{key!r:.60}]"
        if type(key) not in (str, int):
            raise PendulaError(f"the key of {entry} must be text or a whole number")
        if type(value) not in _TYPES.values() or (
            type(value) is float and not math.isfinite(value)
        ):
            raise PendulaError(
                f"{entry} is {value!r:.60}, which is not a finite number. Give each number its own key"
            )
        if type(value) is int and abs(value) > LARGEST_WHOLE:
            raise PendulaError(f"{entry} is past 2^53, the limit for a whole number there")
        kept[key] = value
    return kept


def _plain(value: object) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def is_stored_name(name: str) -> bool:
    return name.startswith((_PLAIN, _TYPED))


def stored(memory: Memory) -> dict[str, float]:
    state = {}
    for key, value in memory.items():
        is_plain = isinstance(key, str) and isinstance(value, float)
        name = f"{_PLAIN}{key}" if is_plain else _TYPED + json.dumps([type(value).__name__, key])
        state[name] = float(value)
    return state


def restored(state: Mapping[str, float]) -> Memory:
    """The reverse. Names that are not the memory's are passed over."""
    memory: Memory = {}
    for name, value in state.items():
        if name.startswith(_PLAIN):
            memory[name.removeprefix(_PLAIN)] = value
        elif name.startswith(_TYPED):
            try:
                kind, key = json.loads(name.removeprefix(_TYPED))
                memory[key] = _TYPES[kind](value)
            except (ValueError, TypeError, KeyError, RecursionError):
                raise InputError(f"The snapshot's {name!r:.60} is damaged.") from None
    return memory
