"""Pendula, a 3D mechanics lab.

`load` opens a scene or a file, and `build` makes a system from formulas. Both give a `Lab`, whose
methods run, map, fit and draw it. The names in `__all__` are the whole public interface.
"""

from typing import TYPE_CHECKING, Any

from pendula.errors import InputError, PendulaError, PendulaWarning

if TYPE_CHECKING:
    from pendula.api import (
        Diagram,
        Diverged,
        Ensemble,
        Equations,
        Lab,
        PhaseMap,
        PoorFit,
        Stepper,
        Trajectory,
        build,
        list_scenes,
        load,
        read_data,
        record_lecture,
    )

__all__ = [
    "Diagram",
    "Diverged",
    "Ensemble",
    "Equations",
    "InputError",
    "Lab",
    "PendulaError",
    "PendulaWarning",
    "PhaseMap",
    "PoorFit",
    "Stepper",
    "Trajectory",
    "build",
    "list_scenes",
    "load",
    "read_data",
    "record_lecture",
]


def __getattr__(name: str) -> Any:
    """The engine is imported at first use, so that `import pendula` stays light."""
    if name not in __all__:
        raise AttributeError(f"module 'pendula' has no attribute {name!r}")
    from pendula import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
