"""What a pixel holds: the measures of a map.

To add a measure, write one function here that gives a `Measure`, and decorate it with the ways in
which a user may write it. This one would be the greatest value that a formula reaches:

    @measure_kind("peak:FORMULA")
    def _peak(request: MeasureRequest) -> Measure:
        formula = request.read_formula()
        peak = variable("#peak")  # a field of the pixel's record. No user's name begins with #.

        def update(stepped: State) -> State:
            return {peak: largest([peak, substituted(formula, stepped)])}

        label = f"Peak {request.argument}"
        return Measure(label, value=peak, fields={peak: formula}, update=update)

All its formulas are nodes of the expression graph, so choose with `where` and never with `if`. Both
back ends, fixed and adaptive steps, the mirror shortcut, Verify, the colours, `Lab.map` and the
command then work with no other change. `update` sees only the ends of steps, and adaptive steps
can be long. For a moment that must be located within a step, use `event`.

The window's Measure field offers it, with examples for FORMULA and CONDITION, and each angle for
NAME. If it suits only some systems, say which in `_suggested_measures`, in window/panes/panel.py.
Name it in docs/maps.md, in `Lab.map`'s docstring and in the help in cli/map.py, as
tests/test_docs.py checks. Test it against a closed form in tests/maps/test_measures.py.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import (
    ROUNDING,
    ZERO,
    Node,
    apply,
    dot,
    largest,
    substitute,
    substituted,
    total,
    variable,
    where,
)
from pendula.algebra.magnitude import AT_START, at_reference_state, typical
from pendula.algebra.translate import translate
from pendula.cache.kept import kept
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import EXPECTED_ENERGY, Equations, tangent_of
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, unknown, within
from pendula.integrators.state import size_name
from pendula.maps.angle_pairs import packed, pair_distances
from pendula.model.system import OFF_TARGET, System

State = Mapping[Node, Node]  # a formula for each of some variables

RECOVERED = 0.01  # of a radian, the longest length, or either in the system's own time
RESCALING = 10  # doublings by which a tangent is scaled, once it has grown or shrunk by as many
ERASED = -36  # stands for the logarithm of a tangent of which coming to rest has left nothing

# Fields that measures add to a pixel's record.
_LAST_OFF_TARGET = variable("#last off target")  # s
_LAST_DISTANCE = variable("#last distance")  # from the target
_DOUBLINGS = variable("#doublings")  # that have been scaled out of the tangent


def _bottom_field(angle: str) -> Node:
    """Give the field for the multiple of 2π that is nearest to an angle's start."""
    return variable(f"#bottom of {angle}")


def _no_fields(state: State) -> State:
    return {}


@dataclass(frozen=True, eq=False)
class Measure:
    """What a pixel holds: the time of an `event`, or else a `value` at the end.

    Its formulas may name the time, the system's variables and parameters, and its own `fields`.

    Attributes:
        label: For the colour bar.
        unit: Likewise.
        event: A condition. A pixel stops when it is first true, and holds that time. One in which
            it never is holds NaN.
        value: What a pixel holds at the end, if there is no `event`.
        pending: A condition. If it is true at the end, the pixel holds NaN, for "not yet".
        fields: Further numbers that each pixel keeps, each with its value at the start.
        update: Gives those fields after a step. It is given the formulas of the state at the step's
            end. A field's own variable stands for its value before the step.
        has_tangents: Whether one direction of the variational flow is integrated too. The `fields`
            must then start it.
        normalised: Gives that tangent at length 1, from the fields.
        sizes: For fields that adaptive steps must keep accurate, the size of each.
        barrier: The least energy at which the event can happen, if that is known.
        is_angle: Whether the value is one, so that its colours repeat.
        is_error: Whether the value is an error of the method, whose true value is zero.
        pair: The names of two angles, if the value holds both, as angle_pairs.py packs them.
        until: A condition at which a pixel ends before the map's time, as a run does.
    """

    label: str
    unit: str = ""
    event: Node | None = None
    value: Node = ZERO
    pending: Node | None = None
    fields: State = field(default_factory=dict)
    update: Callable[[State], State] = _no_fields
    has_tangents: bool = False
    normalised: Callable[[State], State] = _no_fields
    sizes: State = field(default_factory=dict)
    barrier: Node | None = None
    is_angle: bool = False
    is_error: bool = False
    pair: tuple[str, ...] = ()
    until: Node | None = None

    @property
    def is_time(self) -> bool:
        """Whether a pixel holds a time, or NaN for not yet."""
        return self.event is not None or self.pending is not None

    def distances(
        self, values: NDArray[np.float64], others: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Give how far each of some pixels' `values` is from that in `others`."""
        if self.pair:
            return pair_distances(values, others)
        return np.abs(values - others)


def times_until(times: NDArray[np.float64], threshold: float) -> NDArray[np.float64]:
    """Give a map of `times` as it was at the time `threshold`: later ones are NaN, for not yet."""
    if threshold == math.inf:
        return times
    return np.where((times > threshold) & (times < np.inf), np.nan, times)


class MeasureRequest(NamedTuple):
    """A user's choice of measure, for one system.

    Attributes:
        equations: The system's.
        argument: What the user wrote after the colon, or "".
        parameters: The names of the experiment's numbers, which a formula may use.
    """

    equations: Equations
    argument: str
    parameters: tuple[str, ...]

    def read_formula(self) -> Node:
        """Read the argument as a formula."""
        return self.equations.read(self.argument, self.parameters)

    def read_condition(self) -> Node:
        """Read the argument as a condition."""
        return self.equations.read(self.argument, self.parameters, is_condition=True)


MeasureBuilder = Callable[[MeasureRequest], Measure]

# Each way of writing a measure, such as "when:CONDITION", with the function that builds it.
MEASURES: dict[str, MeasureBuilder] = {}


def measure_kind(*forms: str) -> Callable[[MeasureBuilder], MeasureBuilder]:
    """Decorate the function that builds a measure, to enter it in MEASURES.

    Args:
        *forms: How it is written, in lower case, as an error lists the choices. It takes an
            argument only if one of them has a colon.
    """

    def register(build: MeasureBuilder) -> MeasureBuilder:
        MEASURES.update(dict.fromkeys(forms, build))
        return build

    return register


@kept
def measure_of(system: System, text: str, parameters: tuple[str, ...], until: str = "") -> Measure:
    """Build the measure that a user wrote, or raise InputError.

    Args:
        system: What is mapped.
        text: Such as "flip" or "value:x + 1".
        parameters: The names of the experiment's numbers, which a formula may use.
        until: The condition at which a run ends, if there is one.
    """
    if until:
        with within("until"):
            condition = derive(system).read(until, parameters, is_condition=True)
        return replace(measure_of(system, text, parameters), until=condition)
    kind, _, argument = text.partition(":")
    request = MeasureRequest(derive(system), argument.strip(), parameters)
    with within("measure"):
        for form, build in MEASURES.items():
            name, _, placeholder = form.partition(":")
            if name == kind.strip().lower() and (placeholder or not request.argument):
                return build(request)
        raise unknown("measure", text, MEASURES)


@measure_kind("flip", "flip:NAME", "flip:any")
def _flip(request: MeasureRequest) -> Measure:
    """The time until an angle first passes over the top. By default it is the last angle.

    That is when it is more than π from its bottom, the multiple of 2π nearest to its start, which
    each pixel keeps as a field. A pixel with less energy than the `barrier` cannot flip, and is not
    run.
    """
    equations = request.equations
    if not equations.angles:
        raise InputError("this system has no angle to flip. Use value:FORMULA or when:CONDITION.")
    names = list(equations.angles)
    if request.argument != "any":
        names = [request.argument or names[-1]]
    if names[0] not in equations.angles:
        raise unknown("angle", request.argument, [*equations.angles, "any"])

    bottoms = {}
    swings = []
    for name in names:
        angle = variable(name)
        bottoms[_bottom_field(name)] = math.tau * apply("round", angle / math.tau)
        swings.append(abs(angle - _bottom_field(name)))
    return Measure(
        "Time to first flip",
        "s",
        event=largest(swings) > math.pi,
        fields=bottoms,
        barrier=_lowest_barrier(equations.system, names),
    )


def _lowest_barrier(system: System, angles: list[str]) -> Node | None:
    """Give the least energy at which any of the angles can flip, if each has one declared."""
    declared = {angle.name: translate(energy) for angle, energy in system.barriers.items()}
    if any(name not in declared for name in angles):
        return None
    # This is their minimum.
    return -largest(-declared[name] for name in angles)


@measure_kind("when:CONDITION")
def _when(request: MeasureRequest) -> Measure:
    """The time until a condition is first true."""
    return Measure(f"Time until {request.argument}", "s", event=request.read_condition())


@measure_kind("value:FORMULA")
def _value(request: MeasureRequest) -> Measure:
    """A formula's value at the end."""
    value = request.read_formula()
    return Measure(request.argument, value=value, is_angle=value.name in request.equations.angles)


@measure_kind("angles", "angles:NAME,NAME")
def _angles(request: MeasureRequest) -> Measure:
    """Where two angles are at the end. By default they are the first two."""
    angles = list(request.equations.angles)
    if len(angles) < 2:
        raise InputError("this system has fewer than two angles. Use value:FORMULA.")
    names = angles[:2]
    if request.argument:
        names = [name.strip() for name in request.argument.split(",")]
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"name two different angles, as in angles:{angles[0]},{angles[1]}.")
    for name in names:
        if name not in angles:
            raise unknown("angle", name, angles)
    first, second = names
    value = packed(variable(first), variable(second))
    return Measure("Angles", "rad", value=value, pair=(first, second))


@measure_kind("recovery")
def _recovery(request: MeasureRequest) -> Measure:
    """The settling time: when the system was last off its controller's target.

    So to pass by the target on the way to a fall is no recovery. A pixel that is still off target
    at the end has not recovered: `pending` makes it hold NaN in place of a time.
    """
    parts = request.equations.parts
    if OFF_TARGET not in parts:
        raise InputError("recovery needs the controller lqr. For another, use when:CONDITION.")
    # That part is the state's distance from the target, as a fraction of a large change.
    distance = parts[OFF_TARGET]
    is_off_target = ~(distance < RECOVERED)

    def update(stepped: State) -> State:
        """Note the last time off target, up to the step's end, at which the state is `stepped`.

        If the step began off target and ended on it, the distance is taken as linear in between.
        """
        fraction_off = (_LAST_DISTANCE - RECOVERED) / (_LAST_DISTANCE - distance)
        arrival = _LAST_OFF_TARGET + fraction_off * (TIME - _LAST_OFF_TARGET)
        if_on_target = where(_LAST_DISTANCE > RECOVERED, arrival, _LAST_OFF_TARGET)
        latest = where(is_off_target, TIME, if_on_target)
        return substitute({_LAST_OFF_TARGET: latest, _LAST_DISTANCE: distance}, stepped)

    return Measure(
        "Time to recover",
        "s",
        value=_LAST_OFF_TARGET,
        pending=is_off_target,
        fields={_LAST_OFF_TARGET: ZERO, _LAST_DISTANCE: distance},
        update=update,
    )


@measure_kind("lyapunov")
def _lyapunov(request: MeasureRequest) -> Measure:
    """The finite-time Lyapunov exponent: log(|v(t)| / |v(0)|) / t, for one tangent vector v.

    v starts at length 1, in units in which all variables count alike. It is rescaled as it grows,
    and each pixel counts in _DOUBLINGS the factors of 2 that were taken out. `sizes` has adaptive
    steps judge each component's error against the whole vector.
    """
    equations = request.equations
    tangents = [tangent_of(name) for name in equations.variables]
    units = dict(zip(tangents, _tangent_units(equations), strict=True))
    in_units = [tangent * (1 / unit) for tangent, unit in units.items()]
    squared_length = dot(in_units, in_units)

    # No two components are alike, so that it lies along no symmetry.
    components = [1 / math.sqrt(index + 1) for index in range(len(tangents))]
    start = {
        tangent: component / math.hypot(*components) * units[tangent]
        for tangent, component in zip(tangents, components, strict=True)
    }

    def rescaled(stepped: State) -> State:
        """Keep the tangent in range. Scaling by powers of two is exact, and needs no logarithm."""
        new_squared_length = substituted(squared_length, stepped)
        is_large = new_squared_length > 4.0**RESCALING
        is_small = new_squared_length < 4.0**-RESCALING
        scale = where(is_large, 2.0**-RESCALING, where(is_small, 2.0**RESCALING, 1))
        doublings = _DOUBLINGS + where(is_large, RESCALING, where(is_small, -RESCALING, 0))
        if equations.contact_modes:  # coming to rest on one may leave nothing but rounding
            is_left = new_squared_length > ROUNDING * squared_length
            scale = where(is_left, scale, 0)
            doublings = where(is_left, doublings, 0)
        all_tangents = [*tangents, *map(tangent_of, equations.memory)]
        scaled = {tangent: stepped[tangent] * scale for tangent in all_tangents}
        return scaled | {_DOUBLINGS: doublings}

    def normalised(fields: State) -> State:
        return substitute({tangent: tangent * squared_length**-0.5 for tangent in tangents}, fields)

    # ERASED stands in for log 0, where coming to rest has left nothing of the tangent.
    log_length = where(squared_length > 0, 0.5 * apply("log", squared_length), ERASED)
    log_growth = _DOUBLINGS * math.log(2) + log_length
    return Measure(
        "Lyapunov exponent",
        "1/s",
        value=where(TIME > 0, log_growth / TIME, 0),
        fields=start | {_DOUBLINGS: ZERO},
        update=rescaled,
        has_tangents=True,
        normalised=normalised,
        sizes={tangent: unit * total(map(abs, in_units)) for tangent, unit in units.items()},
    )


def _tangent_units(equations: Equations) -> list[Node]:
    """Give a change in each variable such that all count alike, as the Lyapunov instrument does.

    In these units a harmonic oscillation keeps a tangent's length. They are those of the map's
    usual start, with each pixel's own parameters.

    A position's unit goes as 1 / √inertia, and a speed's is that over the time scale of the motion.
    A system with constraints, or with no inertias, uses each variable's typical size instead.
    """
    if equations.system.is_constrained or not equations.inertias:
        sizes = [variable(size_name(name.name)) for name in equations.variables]
        return [where(size > 0, size, 1) for size in sizes]
    count = len(equations.inertias)
    positions = equations.variables[:count]
    velocities = equations.variables[count:]  # or momenta
    momenta = equations.canonical[count:]
    state = (TIME, *equations.variables, *equations.memory)
    usual_start = {name: at_reference_state(name, AT_START) for name in state}

    def sensitivity(formula: Node, to: Node) -> Node:
        return substituted(abs(gradient(formula, [to])[0]), usual_start)

    rates = equations.free_rhs
    # For an oscillator, |∂q̇/∂v| |∂v̇/∂q| is ω².
    squared_frequency = total(
        sensitivity(rates[q], v) * sensitivity(rates[v], q)
        for q, v in zip(positions, velocities, strict=True)
    )
    # How much slower this pixel's parameters make the motion than the experiment's own do.
    squared_slowness = _positive_or_1(
        at_reference_state(squared_frequency, AT_START) / squared_frequency
    )
    own_time = typical("t") * squared_slowness**0.5

    inertias = [substituted(abs(inertia), usual_start) for inertia in equations.inertias]
    root_inertias = [_positive_or_1(inertia) ** 0.5 for inertia in inertias]
    # Only the ratios of the units matter, and f32 must hold them.
    reference = root_inertias[0] * _positive_or_1(typical(positions[0].name))
    units = [reference / root for root in root_inertias]
    for root, momentum, velocity in zip(root_inertias, momenta, velocities, strict=True):
        # This is the inertia if the variable is a speed, and 1 if it is itself the momentum.
        mass = _positive_or_1(sensitivity(momentum, velocity))
        units.append(reference * root / (mass * own_time))
    return units


def _positive_or_1(value: Node) -> Node:
    return where((value > 0) & apply("within", value, math.inf), value, 1)


@measure_kind("energy-error")
def _energy_error(request: MeasureRequest) -> Measure:
    """How far the energy at the end is from what the start and the work done would give."""
    equations = request.equations
    if not equations.has_energy:
        raise InputError("this system has no energy. Use Verify to see its errors.")
    return Measure(
        "Energy error",
        "J",
        value=abs(equations.energy - EXPECTED_ENERGY),
        # This field starts at the energy, and the kernel then adds the work that is done.
        fields={EXPECTED_ENERGY: equations.energy},
        is_error=True,
    )
