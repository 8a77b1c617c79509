"""Whether a fixed step is too long for a system."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pendula.kernels.methods import Method
from pendula.mechanics.survey import survey_of
from pendula.mechanics.system import System

MOST_ERROR = 0.1  # of a small motion's size, by the end


def is_too_long(system: System, starts: Mapping[str, Any], count: int, method: Method, dt: float, steps: float) -> bool:
    """For at least a fifth of the starts. The method is tried on each of their small motions, whose truth is known."""
    survey = survey_of(system)
    _, jacobians, haste = survey.local(survey.started(starts), count)
    with np.errstate(all="ignore"):
        z = dt * np.linalg.eigvals(np.nan_to_num(jacobians, posinf=0, neginf=0)) + 0j
        lasting = np.minimum(steps, 1 / np.abs(z.real))
        errors = np.abs(method.growth(z) - np.exp(z)) / np.maximum(1, np.abs(np.exp(z))) * lasting
    is_missed = np.isfinite(haste) & (dt * haste > 1)
    return bool(steps and np.mean(~(errors.max(axis=1) < MOST_ERROR) | is_missed) >= 0.2)
