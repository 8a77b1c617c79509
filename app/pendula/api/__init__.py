"""Pendula from Python. The commands in cli/ call the same code.

Start with lab.py: a `Lab` is an experiment, with a method for each thing that can be done with it.
sources.py makes one, and arguments.py checks what Python passes. The work itself is in runs.py,
maps.py, recordings.py, pictures.py and films.py, and tables.py has the results.

Each public name is imported at its first use, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pendula.api.lab import Lab, Trajectory
    from pendula.api.maps import PhaseMap
    from pendula.api.recordings import read_data
    from pendula.api.sources import build, list_scenes, load, record_lecture
    from pendula.api.tables import Diagram, Ensemble
    from pendula.dynamics.symbolic import SymbolicEquations as Equations
    from pendula.fitting.exceptions import PoorFit
    from pendula.simulation.faults import Diverged
    from pendula.simulation.live_run import LiveRun as Stepper

__all__ = [
    "Diagram",
    "Diverged",
    "Ensemble",
    "Equations",
    "Lab",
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

_DEFINED_AS = {
    "Diagram": "api.tables.Diagram",
    "Diverged": "simulation.faults.Diverged",
    "Ensemble": "api.tables.Ensemble",
    "Equations": "dynamics.symbolic.SymbolicEquations",
    "Lab": "api.lab.Lab",
    "PhaseMap": "api.maps.PhaseMap",
    "PoorFit": "fitting.exceptions.PoorFit",
    "Stepper": "simulation.live_run.LiveRun",
    "Trajectory": "api.lab.Trajectory",
    "build": "api.sources.build",
    "list_scenes": "api.sources.list_scenes",
    "load": "api.sources.load",
    "read_data": "api.recordings.read_data",
    "record_lecture": "api.sources.record_lecture",
}


def __getattr__(name: str) -> Any:
    """Import the public thing of this `name`."""
    if name not in _DEFINED_AS:
        raise AttributeError(f"module 'pendula.api' has no attribute {name!r}")
    module, _, own_name = _DEFINED_AS[name].rpartition(".")
    return getattr(import_module(f"pendula.{module}"), own_name)
