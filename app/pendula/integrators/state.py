"""What Python and the compiled loops agree on: a trajectory's state, and why stepping stops.

A state is one flat array:

    time, next step, drift | memory | moving numbers | their sizes
                                      ^ first          ^ first + count

The *memory* changes only at events. The `count` *moving numbers* are integrated: they are the
expected energy, the system's variables, and any tangents. A *size* is how far a moving number has
been seen to move, and an adaptive step's error is judged as a fraction of it.
"""

from typing import Any, NamedTuple

from pendula.algebra.graph import variable

# Snapshots store the state by name, so the text of these keys must not change.
STEP = variable("#step")  # s: the length of the next adaptive step
DRIFT = variable("#drift")  # J: the largest energy error so far


def size_name(name: str) -> str:
    """Give the key under which a state keeps the size of the moving number with this `name`."""
    return f"#size {name}"


TIME_INDEX, STEP_INDEX, DRIFT_INDEX = range(3)
MEMORY_INDEX = 3  # where the memory begins

# The outputs of the routine `check`.
ENERGY_ERROR = 0  # the energy, less what the work done on the system would lead one to expect
KINETIC_ENERGY = 1
NEXT_TICK = 2  # the time of a controller's next sample
UNTIL_ASKING = 3  # the time left until a Python controller must be asked
FEATURE_RATE = 4  # 1/s: one over the briefest feature, such as a pulse, that a step must not skip
IS_CHAINED = 5  # 1 if a user's event is due or an impact has just come, so that many may follow
IS_ENDLESS = 6  # 1 if a user's event is firing without end
PEAK_FEATURE_RATE = 7  # the greatest so far, which the loop keeps after those outputs
STEP_COUNT = 8  # so far, which it keeps there too
CHECK_SIZE = 9

# Why `advance` returned.
FINE = 0  # the rows are filled, or the steps are used up
NOT_FINITE = 1
STALLED = 2  # steps or events came ever closer together
UNSOLVED = 3  # an implicit step did not converge
ENERGY_LOST = 4  # the energy jumped in one step or event
BLOWN_UP = 5  # the motion became far quicker than the system's own time
ASKING = 6  # a Python controller must be asked
FOUND = 7  # the watched guard rose
ENDLESS = 8  # an event that the user wrote fires without end

RUNNING, ENDED, LOST = range(3)  # the status of a run in a batch

# The single numbers that begin a method's `work`. Its rows follow them.
STEP_ERROR = 0  # that of the last step, as a fraction of what is allowed
STEP_SHORTENING = 1  # the fraction by which the method advises to shorten the next step
STEP_LENGTH = 2  # s
HAS_DENSE_OUTPUT = 3  # whether `interpolate` has done what it does once for each step
STAGE_ROUTINE = 4  # for collocation: the address of the derivatives in lanes, as an integer
FADED_TOLERANCE = 5  # for collocation: the tolerance, lowered for any number that has died away
WORK_HEADER = 8  # which is a whole cache line


class MethodDriver(NamedTuple):
    """A compiled method. Both its functions leave `x` as it is.

    They are given by their addresses, and have the METHOD_SIGNATURE of drivers/common.py.

    Attributes:
        step: Puts in `y` the whole state at `time`, with its sizes, and in work[STEP_ERROR] the
            step's error as a fraction of what is allowed. A fixed step gives 0 there, or inf if
            it could not be solved.
        interpolate: Puts in `y` the state at a `time` within the last step. It may leave out the
            sizes.
        work_rows: How many rows follow the header of `work`. None is longer than a state is without
            its sizes.
    """

    step: int
    interpolate: int
    work_rows: int


class Scratch(NamedTuple):
    """The rows of the stepper's scratch table."""

    stepped: Any  # the state at the step's end
    probe: Any  # a state within the step
    checked: Any  # the outputs of `check`
    before: Any  # the outputs of `watch`, at the start of an interval
    after: Any  # and at its end


class StepperSetup(NamedTuple):
    """The numbers that the compiled loop needs, other than arrays.

    The first eight are addresses: of a method's two functions, as `MethodDriver` describes
    them, and of the system's routines, as trajectory.py does. One that a system lacks is 0.
    """

    step: int
    interpolate: int
    derivatives: int
    check: int
    watch: int
    settle: int
    project: int
    observe: int
    first: int  # where the moving numbers begin in a state
    moving: int  # how many there are
    guards: int  # how many guards `watch` gives
    order: int  # of the method
    tolerance: float  # 0 for fixed steps
    dt: float  # s: the fixed step, or the longest adaptive one
    instant: float  # s: a time that is far briefer than the motion
    resolution: float  # s: how late an event may be found, or 0 to find it to the last bit
    blow_up_rate: float  # 1/s: a motion whose feature rate stays above this has blown up
