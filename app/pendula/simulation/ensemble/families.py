"""Which of an ensemble's runs can be set up together.

Setting up one run takes milliseconds, mostly to find its scales, and that is often longer than the run itself. Runs
whose values are of like size can share one set of scales, unless each needs more than its numbers put in place.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import evaluate, stacked, variable, walk
from pendula.algebra.magnitude import size_of_terms
from pendula.dynamics.constraints.assembly import assembly_of
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.probe import survey_of
from pendula.errors import InputError
from pendula.integrators.batch import is_smooth
from pendula.model.values import Number
from pendula.simulation.ensemble.variants import Variants

Runs = NDArray[np.int64]

# The widest ratio of a value's sizes within a family. Scales also say when a bouncing or sliding body is at rest.
SMOOTH_RATIO, EVENTFUL_RATIO = 32, 4
SCREENED_AT_ONCE = 8192


def families(variants: Variants) -> tuple[list[Runs], Runs]:
    """Sets of like runs, each with its most usual first, and the runs that must be set up alone."""
    experiment, everyone = variants.experiment, np.arange(variants.count)
    flow = flow_of(experiment.system)
    follows_start = (
        experiment.run.small_angle or flow.equations.crease_sizes
    )  # in its very equations
    if (
        variants.count == 1
        or experiment.system.external
        or follows_start
        or not variants.share_design
    ):
        return [], everyone
    parts = np.array_split(everyone, 1 + len(everyone) // SCREENED_AT_ONCE)
    is_plain = np.concatenate([_is_plain(variants, part) for part in parts])
    runs, ratio = everyone[is_plain], SMOOTH_RATIO if is_smooth(flow) else EVENTFUL_RATIO
    kinds = np.zeros(len(runs), np.int64)
    for ranks in _ranks(variants, runs):
        kinds = np.unique(
            kinds * 4096 + (ranks / np.log(ratio)).astype(np.int64), return_inverse=True
        )[1]
    order = np.argsort(kinds, kind="stable")
    found = np.split(runs[order], np.flatnonzero(np.diff(kinds[order])) + 1) if len(runs) else []
    return [_usual_first(variants, each) for each in found], everyone[~is_plain]


def _ranks(variants: Variants, runs: Runs) -> Iterator[NDArray[np.float64]]:
    """For each array, the logarithm of how far each run's value is below the largest. A seed has no size."""
    for name, values in variants.at(runs).items():
        declared = variants.experiment.declared[name]
        if not (isinstance(declared, Number) and declared.whole):
            sizes = np.log(np.abs(values) + 1e-300)
            yield sizes.max(initial=-np.inf) - sizes


def _usual_first(variants: Variants, runs: Runs) -> Runs:
    distances = sum(
        (np.abs(each - each.mean()) for each in _ranks(variants, runs)), np.zeros(len(runs))
    )
    return np.roll(runs, -np.argmin(distances))


def _is_plain(variants: Variants, runs: Runs) -> NDArray[np.bool_]:
    """Whether a run's values fit together, and make a sound start that no constraint or contact would move."""
    experiment, varied = variants.experiment, variants.at(runs)
    system, equations = experiment.system, flow_of(experiment.system).equations
    values = {**experiment.parameters, **varied}
    start = survey_of(system).started(values)
    is_plain = np.asarray(
        np.isfinite(stacked(equations.free_slopes.values(), start, runs.shape)).all(axis=1)
    )
    if system.is_tied or system.contacts:
        ties, gaps = assembly_of(system).formulas, [*kinematics_of(system).gaps.values()]
        # Assembly sets out from the start as it was given, and weighs its moves by inertia.
        if not set(walk([*ties, *gaps, *equations.momenta])).isdisjoint(map(variable, varied)):
            moved = {
                name for name, each in experiment.start.items() if each != experiment.values[name]
            }
            is_plain &= moved <= varied.keys()
            for margin in evaluate(
                [*gaps, *(1e-15 * size_of_terms(each) - abs(each) for each in ties)], start
            ):
                is_plain &= margin >= 0
    for index in np.flatnonzero(is_plain) if variants.parameters else ():
        try:
            experiment.scene.computed(variants.values(runs[index]))
        except InputError:
            is_plain[index] = False
    return is_plain
