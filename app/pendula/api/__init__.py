"""Pendula from Python. The commands in cli/ call the same code.

Start with lab.py: a `Lab` is an experiment, with a method for each thing that can be done with it.
sources.py makes one, and arguments.py checks what Python passes. The work itself is in runs.py,
maps.py, recordings.py and pictures.py, and tables.py has the results.
"""

from pendula.api.lab import Lab, Trajectory
from pendula.api.maps import PhaseMap
from pendula.api.recordings import read_data
from pendula.api.sources import build, list_scenes, load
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
]
