"""Pendula from Python."""

from pendula.api.lab import Lab
from pendula.api.lab import _unpickled as _unpickled  # pickles name it here
from pendula.api.phase_map import PhaseMap
from pendula.api.recordings import read_data
from pendula.api.sources import build, list_scenes, load
from pendula.api.sources import opened as opened
from pendula.api.tables import Diagram, Ensemble, Trajectory
from pendula.dynamics.symbolic import SymbolicEquations as Equations
from pendula.fitting.verdict import PoorFit
from pendula.simulation.faults import Diverged
from pendula.simulation.stepping import LiveRun as Stepper

__all__ = [
    "Diagram", "Diverged", "Ensemble", "Equations", "Lab", "PhaseMap", "PoorFit", "Stepper", "Trajectory", "build",
    "list_scenes", "load", "read_data",
]  # fmt: skip
