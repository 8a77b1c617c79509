"""Which of an ensemble's runs can be set up together.

Setting up one run takes milliseconds, mostly to find its scales, and that is often longer than the
run itself. Runs whose values are of like size form a *family*, and share the set-up of its most
typical run. A run that needs more than its numbers put in place is set up alone.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import evaluate, stacked, variable, walk
from pendula.algebra.magnitude import size_of_terms
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.probe import probe_of
from pendula.errors import InputError
from pendula.integrators.batch import is_smooth
from pendula.model.values import Number
from pendula.simulation.ensemble.variants import Array, Runs, Variants

# The widest ratio of a value's sizes within a family. It is narrower where there are events, since
# scales also say when a bouncing or sliding body is at rest.
MAX_RATIO_IF_SMOOTH = 32
MAX_RATIO_WITH_EVENTS = 4

_SCREENED_AT_ONCE = 8192  # runs
_MAX_BINS = 4096  # more than one value's sizes can fill, over the whole range of f64
_ROUNDING = 1e-15  # of the size of a constraint's terms


def families(variants: Variants) -> tuple[list[Runs], Runs]:
    """Sort the runs of some `variants` into families.

    A family is the indices of runs whose values are of like size, so that one set-up serves all.

    Returns:
        The families, each with its most typical run first, and the runs to be set up alone.
    """
    all_runs = np.arange(variants.count)
    if not _may_share_set_up(variants):
        return [], all_runs
    blocks = np.array_split(all_runs, 1 + variants.count // _SCREENED_AT_ONCE)
    can_share = np.concatenate([_need_only_numbers(variants, block) for block in blocks])
    groups = _grouped_by_size(variants, all_runs[can_share])
    return [_typical_first(variants, group) for group in groups], all_runs[~can_share]


def _may_share_set_up(variants: Variants) -> bool:
    """Say whether there are several runs, with nothing that gives each its own equations."""
    experiment = variants.experiment
    if variants.count == 1 or experiment.system.external or not variants.share_design:
        return False
    # The point of rest and the sizes of creases follow the start, and are in the very equations.
    equations = flow_of(experiment.system).equations
    return not (experiment.run.small_angle or equations.crease_sizes)


def _grouped_by_size(variants: Variants, runs: Runs) -> list[Runs]:
    """Group the runs whose varied values all fall into the same logarithmic bins.

    So within a group, each value's absolute size differs by at most a fixed ratio. `runs` and each
    group are arrays of runs' indices.
    """
    if not len(runs):
        return []
    is_smooth_flow = is_smooth(flow_of(variants.experiment.system))
    ratio = MAX_RATIO_IF_SMOOTH if is_smooth_flow else MAX_RATIO_WITH_EVENTS
    group_numbers = np.zeros(len(runs), np.int64)
    for log_ratios in _log_ratios(variants, runs):
        bins = (log_ratios / np.log(ratio)).astype(np.int64)
        # Split the groups so far by this value's bins, and number them from 0 again.
        _, group_numbers = np.unique(group_numbers * _MAX_BINS + bins, return_inverse=True)
    order = np.argsort(group_numbers, kind="stable")
    group_starts = np.flatnonzero(np.diff(group_numbers[order])) + 1
    return np.split(runs[order], group_starts)


def _log_ratios(variants: Variants, runs: Runs) -> Iterator[Array]:
    """For each varied value, yield log(largest size / each run's size).

    Whole numbers, such as a seed, have no size, and are passed over.
    """
    for name, values in variants.varied_in(runs).items():
        declared = variants.experiment.declared[name]
        if not (isinstance(declared, Number) and declared.whole):
            # The tiny term keeps the logarithm of 0 finite.
            log_sizes = np.log(np.abs(values) + 1e-300)
            yield log_sizes.max(initial=-np.inf) - log_sizes


def _typical_first(variants: Variants, runs: Runs) -> Runs:
    """Rotate a family so that it begins with the run nearest to its geometric mean."""
    distances = np.zeros(len(runs))
    for log_ratios in _log_ratios(variants, runs):
        distances += np.abs(log_ratios - log_ratios.mean())
    return np.roll(runs, -np.argmin(distances))


def _need_only_numbers(variants: Variants, runs: Runs) -> NDArray[np.bool_]:
    """Say for each of `runs` whether it can use another's set-up, with its own numbers put in.

    Its derivatives must be finite at the start, its start must need no moving to keep constraints
    or contacts, and the scene must accept its parameters.
    """
    experiment = variants.experiment
    system = experiment.system
    start = probe_of(system).start_point({**experiment.parameters, **variants.varied_in(runs)})
    derivatives = stacked(flow_of(system).equations.free_rhs.values(), start, runs.shape)
    is_sound = np.asarray(np.isfinite(derivatives).all(axis=1)) & variants.are_allowed(runs)
    if system.is_constrained or system.contacts:
        is_sound &= _need_no_assembly(variants, start, len(runs))
    if variants.parameters:
        for index in np.flatnonzero(is_sound):
            is_sound[index] = not _values_clash(variants, runs[index])
    return is_sound


def _need_no_assembly(
    variants: Variants, start: Mapping[str, Any], count: int
) -> NDArray[np.bool_]:
    """Say for each run whether assembly, which moves a start onto the constraints, would leave it.

    Args:
        variants: The ensemble's runs.
        start: The values at the start, by name. Those that vary are arrays of shape (count,).
        count: The number of runs in `start`.
    """
    experiment = variants.experiment
    system = experiment.system
    constraints = assembler_of(system).formulas
    gaps = list(kinematics_of(system).gaps.values())
    momenta = flow_of(system).equations.momenta  # as assembly weighs its moves by inertia
    assembly_inputs = set(walk([*constraints, *gaps, *momenta]))
    if assembly_inputs.isdisjoint(map(variable, variants.arrays)):
        return np.ones(count, bool)  # the experiment's own assembly holds for every run

    # Each run's assembly sets out from the start as it was given, and not as it was moved.
    moved = {name for name, value in experiment.start.items() if value != experiment.values[name]}
    is_unmoved = np.full(count, moved <= variants.arrays.keys())
    # Like a gap, a margin is at or above zero where its constraint holds, to within rounding.
    margins = [_ROUNDING * size_of_terms(formula) - abs(formula) for formula in constraints]
    for margin in evaluate([*gaps, *margins], start):
        is_unmoved &= margin >= 0
    return is_unmoved


def _values_clash(variants: Variants, run: int) -> bool:
    """Say whether the scene refuses this run's values, as it does in computing from them."""
    try:
        variants.experiment.scene.computed(variants.unchecked_values(run))
    except InputError:
        return True
    return False
