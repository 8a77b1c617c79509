"""Lets numba's drivers call step_control.py, on floats."""

import math

from numba.extending import overload, register_jitable

from pendula.algebra.graph import where
from pendula.integrators import step_control

_OPTIONS = {"error_model": "numpy", "_nrt": False}

overload(where, jit_options=_OPTIONS)(
    lambda condition, yes, no: lambda condition, yes, no: yes if condition else no
)
overload(step_control.root, jit_options=_OPTIONS)(lambda value: lambda value: math.sqrt(value))

_jitable = register_jitable(**_OPTIONS)
least = _jitable(step_control.least)
most = _jitable(step_control.most)
grown_size = _jitable(step_control.grown_size)
judged_size = _jitable(step_control.judged_size)
combined_error = _jitable(step_control.combined_error)
growth = _jitable(step_control.growth)
