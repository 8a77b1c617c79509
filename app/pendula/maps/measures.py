"""What a pixel holds. A measure adds fields to a pixel's record, and says how to read the result from them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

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
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import EXPECTED_ENERGY, Equations, tangent_of
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, unknown, within
from pendula.integrators.trajectory import size_name
from pendula.model.system import OFF_TARGET, System

State = Mapping[Node, Node]

ERASED = -36  # in place of the logarithm of a tangent of which coming to rest has left nothing
KINDS = (
    "flip",
    "flip:NAME",
    "flip:any",
    "when:CONDITION",
    "value:FORMULA",
    "recovery",
    "lyapunov",
    "energy-error",
)
RECOVERED = 0.01  # of a radian, the longest length, or either in the system's own time


@dataclass(frozen=True, eq=False)
class Measure:
    label: str
    unit: str = ""
    event: Node | None = None  # a pixel holds the time at which this is first seen to be true,
    value: Node = ZERO  # or else this at the end
    pending: Node | None = None  # unless this is true then
    fields: State = field(default_factory=dict)  # further fields, from the starting state
    update: Callable[[State], State] = lambda stepped: {}  # those fields after a step
    normalised: Callable[[State], State] = (
        lambda fields: {}
    )  # their tangent, brought back to length 1
    sizes: State = field(default_factory=dict)  # of those that an adaptive step must keep accurate
    has_tangents: bool = False  # whether a direction of the variational flow goes along
    barrier: Node | None = None  # the least energy at which the event can happen
    is_angle: bool = False
    is_error: bool = False

    @property
    def is_time(self) -> bool:
        """Whether a pixel holds a time, or NaN for not yet."""
        return bool(self.event or self.pending)


@lru_cache(maxsize=32)
def measure_of(system: System, text: str, parameters: tuple[str, ...]) -> Measure:
    equations, (kind, _, rest) = derive(system), (part.strip() for part in text.partition(":"))
    with within("measure"):
        match kind.lower(), rest:
            case "flip", _:
                return _flip(rest, equations)
            case "when", _:
                return Measure(
                    f"Time until {rest}",
                    "s",
                    event=equations.read(rest, parameters, is_condition=True),
                )
            case "value", _:
                value = equations.read(rest, parameters)
                return Measure(rest, value=value, is_angle=value.name in equations.angles)
            case "recovery", "":
                return _recovery(equations)
            case "lyapunov", "":
                return _lyapunov(equations)
            case "energy-error", "":
                if not equations.has_energy:
                    raise InputError("this system has no energy. Use Verify to see its errors.")
                error, expected = (
                    abs(equations.energy - EXPECTED_ENERGY),
                    {EXPECTED_ENERGY: equations.energy},
                )
                return Measure("Energy error", "J", value=error, fields=expected, is_error=True)
        raise unknown("measure", text, KINDS)


def _flip(which: str, equations: Equations) -> Measure:
    if not equations.angles:
        raise InputError("this system has no angle to flip. Use value:FORMULA or when:CONDITION.")
    names = equations.angles if which == "any" else [which or equations.angles[-1]]
    if names[0] not in equations.angles:
        raise unknown("angle", which, [*equations.angles, "any"])
    bottoms = {variable(f"#bottom of {name}"): variable(name) for name in names}
    declared = {
        angle.name: translate(energy) for angle, energy in equations.system.barriers.items()
    }
    return Measure(
        "Time to first flip",
        "s",
        event=largest(abs(angle - bottom) for bottom, angle in bottoms.items()) > math.pi,
        fields={
            bottom: math.tau * apply("round", angle / math.tau) for bottom, angle in bottoms.items()
        },
        barrier=-largest(-declared[name] for name in names)
        if declared.keys() >= set(names)
        else None,
    )


def _recovery(equations: Equations) -> Measure:
    """The settling time: when it was last off its target. To pass by on the way to a fall is no recovery."""
    if OFF_TARGET not in equations.parts:
        raise InputError("recovery needs the controller lqr. For another, use when:CONDITION.")
    is_off, last = ~(equations.parts[OFF_TARGET] < RECOVERED), variable("#last off target")

    def update(stepped: State) -> State:
        return {last: substituted(where(is_off, TIME, last), stepped)}

    return Measure(
        "Time to recover", "s", value=last, fields={last: ZERO}, update=update, pending=is_off
    )


def _tangent_units(equations: Equations) -> list[Node]:
    """Changes in the variables that count alike, as in analysis/lyapunov.py. A harmonic swing keeps their length.

    They are those of the map's usual start, with each pixel's own parameters.
    """
    if equations.system.is_tied or not equations.inertias:
        sizes = [variable(size_name(each.name)) for each in equations.variables]
        return [where(size > 0, size, 1) for size in sizes]
    count = len(equations.inertias)
    places, speeds = equations.variables[:count], equations.variables[count:]
    usual = {
        each: at_reference_state(each, AT_START)
        for each in (TIME, *equations.variables, *equations.memory)
    }

    def slope(formula: Node, along: Node) -> Node:
        return substituted(abs(gradient(formula, [along])[0]), usual)

    slopes = equations.free_slopes
    stiffness = total(
        slope(slopes[q], v) * slope(slopes[v], q) for q, v in zip(places, speeds, strict=True)
    )
    time = typical("t") * _positive(at_reference_state(stiffness, AT_START) / stiffness) ** 0.5
    roots = [_positive(substituted(abs(each), usual)) ** 0.5 for each in equations.inertias]
    masses = [
        _positive(slope(momentum, v))
        for momentum, v in zip(equations.canonical[count:], speeds, strict=True)
    ]
    # Only their ratios matter, and f32 must hold them.
    longest = roots[0] * _positive(typical(places[0].name))
    return [longest / root for root in roots] + [
        longest * root / (mass * time) for root, mass in zip(roots, masses, strict=True)
    ]


def _positive(value: Node) -> Node:
    """Or else 1."""
    return where((value > 0) & apply("within", value, math.inf), value, 1)


def _lyapunov(equations: Equations) -> Measure:
    """The growth of one tangent vector."""
    units = dict(zip(map(tangent_of, equations.variables), _tangent_units(equations), strict=True))
    doublings = variable("#doublings")
    # No two parts alike, so that it lies along no symmetry.
    parts = [1 / math.sqrt(i + 1) for i in range(len(units))]
    start = {
        each: part / math.hypot(*parts) * unit
        for (each, unit), part in zip(units.items(), parts, strict=True)
    }
    scaled = [each * (1 / unit) for each, unit in units.items()]
    square = dot(scaled, scaled)

    def update(stepped: State) -> State:
        size = substituted(square, stepped)
        large, small = (
            size > 2.0**20,
            size < 2.0**-20,
        )  # scaling by powers of two needs no logarithm
        scale, count = (
            where(large, 2.0**-10, where(small, 2.0**10, 1)),
            doublings + where(large, 10, where(small, -10, 0)),
        )
        if equations.contact_modes:  # coming to rest on one may leave nothing but rounding
            is_left = size > ROUNDING * square
            scale, count = where(is_left, scale, 0), where(is_left, count, 0)
        tangents = {
            name: stepped[name] * scale for name in (*units, *map(tangent_of, equations.memory))
        }
        return tangents | {doublings: count}

    growth = doublings * math.log(2) + where(square > 0, 0.5 * apply("log", square), ERASED)
    return Measure(
        "Lyapunov exponent",
        "1/s",
        value=where(TIME > 0, growth / TIME, 0),
        fields=start | {doublings: ZERO},
        update=update,
        normalised=lambda fields: substitute({each: each * square**-0.5 for each in units}, fields),
        sizes={each: unit * total(map(abs, scaled)) for each, unit in units.items()},
        has_tangents=True,
    )
