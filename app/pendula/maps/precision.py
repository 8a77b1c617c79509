"""Whether a map's numbers fit a precision."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pendula.algebra.graph import IN_F32, Node, dependents, evaluate, stacked, walk
from pendula.mechanics.lagrange import LagrangeEquations
from pendula.mechanics.survey import finite, survey_of
from pendula.mechanics.system import System

SMALLEST, LARGEST = 1e-28, 1e28  # with room to spare, since only the starts are looked at
REDUNDANT, WEAK = 1e-12, 1e-3  # shares of a constraint's own compliance. f32's softness is a tenth of the second.


def solves_in_f32(system: System, starts: Mapping[str, Any], count: int) -> bool:
    """Whether, at most of these starts, no constraints are all but redundant, as where a light body joins two."""
    survey = survey_of(system)
    if not (system.constraints and isinstance(survey.equations, LagrangeEquations)):
        return True
    reactions, point = survey.equations.mobility.constraints, survey.started(starts)
    sizes = np.sqrt(finite(stacked(reactions.compliances, point, (count,)))) + 1e-100
    coupling = finite(stacked([each for row in reactions.coupling for each in row], point, (count,)))
    strengths = np.linalg.eigvalsh(coupling.reshape(count, sizes.shape[1], -1) / sizes[:, None] / sizes[..., None])
    return bool(((strengths > REDUNDANT) & (strengths < WEAK)).any(axis=1).mean() < 0.5)


def fits_f32(system: System, formulas: Sequence[Node], starts: Mapping[str, Any], count: int) -> bool:
    """Whether every part of the formulas does, at the usual one of these starts. The tail of a function may vanish."""
    parts = walk(formulas)
    tails = dependents(formulas, [*IN_F32, *(each for each in parts if each.op in ("exp", "pow", "cosh", "sinh"))])
    random = np.random.default_rng(0)
    nearby = {name: each * random.uniform(0.99, 1) for name, each in starts.items()}  # sin(π)² is only rounding
    values = evaluate([each for each in parts if each not in tails], survey_of(system).started(nearby), add=_cancelled)
    sizes = np.abs([np.broadcast_to(each, count) for each in values]).reshape(-1, count)
    usual = np.median(np.where(np.isfinite(sizes), sizes, 1), axis=1)
    return bool(((usual == 0) | ((usual > SMALLEST) & (usual < LARGEST))).all())


def _cancelled(a: Any, b: Any) -> Any:
    """A sum, or zero if only rounding is left of it. That would be tiny in any precision, and tinier once squared."""
    return np.where(np.abs(a + b) < 1e-14 * np.abs(a), 0, a + b)
