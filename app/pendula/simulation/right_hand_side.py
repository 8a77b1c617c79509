"""A system's right-hand side, f(t, state), for other solvers."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, stacked, substitute, variable, walk
from pendula.algebra.translate import translate
from pendula.codegen.cpu import addresses, driver
from pendula.codegen.program import Program
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME
from pendula.dynamics.flow import flow_of
from pendula.dynamics.statics.linear import check_mass
from pendula.errors import InputError, listed, notice, quoted
from pendula.experiment.experiment import Experiment
from pendula.model.system import TICK, System

Array = NDArray[np.float64]


def state_names(experiment: Experiment) -> list[str]:
    """The coordinates, then any rates or momenta."""
    return list(derive(experiment.system).shown)


def right_hand_side(experiment: Experiment) -> Callable[[float, ArrayLike], Array]:
    """With a notice of all that a run has and a function of time and state cannot."""
    system, names = experiment.system, state_names(experiment)
    if experiment.scene.spec:
        check_mass(system, experiment.parameters, at_start=False)
    values = {**experiment.scales.typical, **experiment.parameters}
    program = Program([*map(variable, names), TIME], {"slopes": _shown_slopes(system)})
    (address,), constants, size = addresses(program), program.constants(values), len(names)
    in_place = driver("repeat").in_place
    notice(*_omissions(system, values))

    def rhs(t: float, state: ArrayLike) -> Array:
        """The state's rate of change. `state` may have a column for each of several states."""
        if not isinstance(t, float | Real):
            raise InputError(f"{quoted(t)} is not a number.", key="t")
        given = _checked(state, names)
        rows = np.empty((*given.shape[1:], size + 1))
        columns = rows.T
        columns[:size], columns[size] = given, t
        in_place(address, constants, rows.ravel(), size + 1)
        return columns[:size]

    return rhs


def _checked(state: ArrayLike, names: list[str]) -> Array:
    try:
        given = np.asarray(state)
        if given.dtype.kind in "fiu" and 1 <= given.ndim <= 2 and len(given) == len(names):
            return given
    except ValueError:  # its rows differ in length
        pass
    raise InputError(
        f"it must be {len(names)} real numbers, or as many rows: {', '.join(names)}.", key="state"
    )


def _shown_slopes(system: System) -> list[Node]:
    """In the variables that users see, which a chart turns into the system's own."""
    equations = derive(system)
    slopes = differential(equations.shown.values(), equations.free_slopes | {TIME: ONE})
    controlled = substitute(dict(enumerate(slopes)), _laws(system))
    return list(substitute(controlled, equations.start).values())


def _updates(system: System) -> dict[Node, Node]:
    return {
        translate(name): translate(new)
        for clock in system.sampled
        for name, new in clock.update.items()
    }


def _is_noise(update: Node) -> bool:
    return translate(TICK) in walk([update])


def _laws(system: System) -> dict[Node, Node]:
    """The sampled memory that a formula of the present state can stand for. The rest keeps its first value."""
    laws = {
        name: new
        for name, new in _updates(system).items()
        if not (_is_noise(new) or name in walk([new]))
    }
    for _ in range(len(laws).bit_length()):  # each round passes twice as far along a delay line
        laws = substitute(laws, laws)
    return laws


def _omissions(system: System, values: Mapping[str, float]) -> Iterable[str]:
    updates, laws = _updates(system), _laws(system)
    noise = [new for new in updates.values() if _is_noise(new)]
    integrals = [name for name, new in updates.items() if name not in laws and not _is_noise(new)]
    names = [each.name.removeprefix("#").removesuffix(" control") for each in integrals]
    if system.external:
        yield "The right-hand side leaves out the Python controller, as if it always answered 0."
    elif laws:
        yield "The right-hand side applies the controller continuously, with no sampling and no delay."
    if integrals:
        yield f"The right-hand side has no state for the controller's {listed(names)}, which stays as at the start."
    if stacked(noise, {**values, translate(TICK).name: 0}).any():
        yield "The right-hand side leaves out the noise."
    if system.contacts:
        yield f"The right-hand side leaves out the contacts: {listed([*map(quoted, system.contacts)])}."
    if flow_of(system).sticking.holds:
        yield "The right-hand side has jumps, such as dry friction, at which a run can stick. A solver chatters there."
