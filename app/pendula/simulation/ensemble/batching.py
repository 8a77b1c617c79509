"""Whether an ensemble's runs are stepped side by side in a batch, and by which pair.

Both go by the work and not by what is in the cache, so one call always gives the same bits.
"""

from collections.abc import Collection, Mapping, Sequence

from pendula.algebra.graph import ROUNDING, ZERO, substituted, variable
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.scales import Scales, scales_of
from pendula.integrators.batch import BatchKernel, batch_kernel, is_smooth
from pendula.integrators.methods import AUTO
from pendula.integrators.trajectory import trajectory_kernel
from pendula.integrators.verner import VERNER
from pendula.simulation.ensemble.variants import Runs, Variants

MIN_RUNS_IN_A_BATCH = 16
# Of the system's own times, in all runs together. Less takes less time than compiling a batch.
MIN_WORK_FOR_A_BATCH = 20_000
LINES_OF_A_SMALL_SYSTEM = 200  # in its derivatives. A larger system's work counts for more.

# Where Verner's pair is quicker than DOP853.
MAX_VERNER_VARIABLES = 10
MIN_VERNER_TOLERANCE = 1e-13
MAX_VERNER_TOLERANCE = 1e-11


def batch_if_quicker(
    variants: Variants, all_families: Sequence[Runs], end: float
) -> BatchKernel | None:
    """Compile the kernel that steps runs side by side, if it suits them and will repay that.

    Args:
        variants: The ensemble's runs.
        all_families: The indices of each set of runs that share a set-up, with its typical run
            first.
        end: When the runs end, in seconds.

    Returns:
        The kernel, or None if the runs are to be stepped one at a time.
    """
    experiment = variants.experiment
    settings = experiment.run
    kernel = trajectory_kernel(experiment.system)
    count = sum(map(len, all_families))
    if count < MIN_RUNS_IN_A_BATCH or not is_smooth(kernel.flow) or settings.until:
        return None
    # A batch can step only by an explicit embedded Runge-Kutta pair.
    if not settings.method.is_pair:
        return None
    largest_family = max(all_families, key=len)
    typical_values = {**experiment.numbers, **variants.varied_in(int(largest_family[0]))}
    scales = scales_of(experiment.system, typical_values)
    # The work is counted in the system's own time, in which its motion changes markedly.
    lines = len(kernel.program.routines["derivatives"].lines)
    weight = max(1, lines / LINES_OF_A_SMALL_SYSTEM)
    if weight * count * end / scales.time < MIN_WORK_FOR_A_BATCH:
        return None

    zeros = tuple(sorted(experiment.zero_forces(experiment.system, variants.arrays)))
    rounding = _expected_rounding(kernel.flow, scales, typical_values, end)
    if settings.integrator == AUTO and _suits_verner(
        kernel.flow, zeros, settings.tolerance, rounding
    ):
        return batch_kernel(kernel, VERNER, zeros)
    return batch_kernel(kernel, settings.method, zeros)


def _expected_rounding(
    flow: Flow, scales: Scales, values: Mapping[str, float], end: float
) -> float:
    """Estimate the most rounding in a variable up to the time `end`, as a fraction of its size.

    A run of the `flow` begins at its `values`. In each of its own times a variable may move on by
    its size, as an angle does that winds up.
    """
    # An angle that is still at first is soon moved by the others.
    angles = [name for name in flow.equations.angles if name in scales.sizes]
    angle_size = max((scales.sizes[name] for name in angles), default=0.0)
    sizes = scales.sizes | dict.fromkeys(angles, angle_size)
    starts = [abs(values.get(name, 0.0)) / size for name, size in sizes.items() if size]
    return ROUNDING.value * (max(starts, default=0.0) + end / scales.time)


def _suits_verner(flow: Flow, zeros: Collection[str], tolerance: float, rounding: float) -> bool:
    """Say whether Verner's pair should step a batch.

    It takes little more than half as many steps as DOP853. But with only one estimate of its error,
    it cannot follow a motion that dies away: see `judged_size`. And that estimate magnifies
    rounding, of which a large system has much.

    Args:
        flow: The system's.
        zeros: Parameters that are zero in every run.
        tolerance: The error that is allowed in a step, as a fraction of a size.
        rounding: That of the variables, in the same terms.
    """
    power = substituted(flow.rhs[EXPECTED_ENERGY], {variable(name): ZERO for name in zeros})
    keeps_energy = flow.equations.has_energy and power is ZERO
    is_small = len(flow.variables) <= MAX_VERNER_VARIABLES
    suits_tolerance = max(MIN_VERNER_TOLERANCE, rounding) <= tolerance <= MAX_VERNER_TOLERANCE
    return keeps_energy and is_small and suits_tolerance
