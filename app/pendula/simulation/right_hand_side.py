"""A system's right-hand side, d(state)/dt = f(t, state), for other solvers such as SciPy's.

A function of time and state has no events and no memory. So contacts and noise are left out, and
a sampled controller is applied continuously.
"""

from collections.abc import Callable, Iterator, Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, stacked, substitute, variable, walk
from pendula.algebra.translate import translate
from pendula.codegen.cpu import addresses, in_place_driver
from pendula.codegen.program import Program
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, listed, notice, quoted
from pendula.experiment.experiment import Experiment
from pendula.model.system import TICK, System
from pendula.simulation.checks import check_mass_matrix

Array = NDArray[np.float64]


def state_names(experiment: Experiment) -> list[str]:
    """Name the state of an `experiment`: its coordinates, and then any rates or momenta."""
    return list(derive(experiment.system).shown)


def right_hand_side(experiment: Experiment) -> Callable[[float, ArrayLike], Array]:
    """Compile f(t, state) for an `experiment`, and give notice of all that it leaves out."""
    check_mass_matrix(experiment, at_start=False)
    system = experiment.system
    _refuse_friction(system)
    names = state_names(experiment)
    size = len(names)
    values = {**experiment.scales.typical, **experiment.parameters}
    program = Program([*map(variable, names), TIME], {"slopes": _shown_derivatives(system)})
    (address,) = addresses(program)
    constants = program.constants(values)
    evaluate_in_place = in_place_driver()
    notice(*_omissions(system, values))

    def rhs(t: float, state: ArrayLike) -> Array:
        """The state's rate of change. `state` may have a column for each of several states."""
        if not isinstance(t, float | Real):
            raise InputError(f"{quoted(t)} is not a number.", key="t")
        given = _checked_state(state, names)
        # The routine takes a row of state and time, and writes the derivatives over the state.
        rows = np.empty((*given.shape[1:], size + 1))
        columns = rows.T
        columns[:size] = given
        columns[size] = t
        evaluate_in_place(address, constants, rows.ravel(), size + 1)
        return columns[:size]

    return rhs


def _refuse_friction(system: System) -> None:
    """Refuse a `system` whose contacts have friction, since without them it is another one."""
    for name, contact in system.contacts.items():
        if contact.friction:
            contact.refuse(
                name,
                "it sticks and slips by events, which a right-hand side cannot have. Use `run` or "
                "`stepper`.",
                key="friction",
            )


def _checked_state(state: ArrayLike, names: list[str]) -> Array:
    """Give the state as a real array of shape (names,) or (names, states), or raise InputError."""
    try:
        given = np.asarray(state)
        if given.dtype.kind in "fiu" and 1 <= given.ndim <= 2 and len(given) == len(names):
            return given
    except ValueError:  # its rows differ in length
        pass
    raise InputError(
        f"it must be {len(names)} real numbers, or as many rows: {', '.join(names)}.", key="state"
    )


def _shown_derivatives(system: System) -> list[Node]:
    """Give the time derivative of each variable that users see, as a formula of those variables.

    The system's own variables may differ from them, as under a chart.
    """
    equations = derive(system)
    # `free_rhs` has every contact open. `start` gives the own variables from the users' ones.
    derivatives = differential(equations.shown.values(), equations.free_rhs | {TIME: ONE})
    under_control = substitute(dict(enumerate(derivatives)), _continuous_laws(system))
    return list(substitute(under_control, equations.start).values())


def _sampled_updates(system: System) -> dict[Node, Node]:
    """Give the formula that renews each variable which a controller or noise sets at a sample."""
    updates = {}
    for clock in system.sampled:
        for memory, update in clock.update.items():
            updates[translate(memory)] = translate(update)
    return updates


def _is_noise(update: Node) -> bool:
    """Say whether an update depends on the sample's number, TICK, as only random draws do."""
    return translate(TICK) in walk([update])


def _continuous_laws(system: System) -> dict[Node, Node]:
    """Give a formula of the present state for each variable of memory that one can stand for.

    Memory is what is set at each sample and held in between, such as a controller's command.
    Noise has no such formula, and nor has an integral, whose update names itself. Those stay as
    they start.
    """
    laws = {
        memory: update
        for memory, update in _sampled_updates(system).items()
        if not _is_noise(update) and memory not in walk([update])
    }
    for _ in range(len(laws).bit_length()):  # each round passes twice as far along a delay line
        laws = substitute(laws, laws)
    return laws


def _omissions(system: System, values: Mapping[str, float]) -> Iterator[str]:
    """Yield a notice for each thing that a run has and the right-hand side lacks.

    `values` are the parameters by name. They tell whether any noise is turned on.
    """
    laws = _continuous_laws(system)
    noises = []
    integrals = []
    for memory, update in _sampled_updates(system).items():
        if _is_noise(update):
            noises.append(update)
        elif memory not in laws:
            # An internal name such as "#torque1 control" is shown as "torque1".
            integrals.append(memory.name.removeprefix("#").removesuffix(" control"))

    if system.external:
        yield "The right-hand side leaves out the Python controller, as if it always answered 0."
    elif laws:
        yield (
            "The right-hand side applies the controller continuously, "
            "with no sampling and no delay."
        )
    if integrals:
        yield (
            f"The right-hand side has no state for the controller's {listed(integrals)}, "
            "which stays as at the start."
        )
    if stacked(noises, {**values, translate(TICK).name: 0}).any():
        yield "The right-hand side leaves out the noise."
    if system.contacts:
        written = dict.fromkeys(contact.corner or name for name, contact in system.contacts.items())
        contacts = listed([quoted(name) for name in written])
        yield f"The right-hand side leaves out the contacts: {contacts}."
    if system.triggers:
        titles = listed([trigger.title for trigger in system.triggers])
        yield f"The right-hand side leaves out the events: {titles}."
    flow = flow_of(system)
    has_rubs = len(flow.equations.contact_modes) > len(system.contacts)
    if flow.sticking.holds or has_rubs:
        yield (
            "The right-hand side has jumps, such as dry friction, at which a run can stick. "
            "A solver chatters there."
        )
