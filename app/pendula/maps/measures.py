"""What a pixel holds. A measure adds fields to a pixel's record, and says how to read the result from them."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from pendula.algebra.calculus import differential
from pendula.algebra.formula import read_condition, read_formula
from pendula.algebra.graph import ZERO, Node, apply, dot, largest, node, substituted, variable, where
from pendula.algebra.translate import translate
from pendula.errors import InputError, unknown, within
from pendula.mechanics.equations import EXPECTED_ENERGY, TIME, Equations

State = Mapping[Node, Node]

KINDS = ("flip", "flip:NAME", "flip:any", "when:CONDITION", "value:FORMULA", "lyapunov", "energy-error")


@dataclass(frozen=True, eq=False)
class Measure:
    label: str
    unit: str = ""
    event: Node | None = None  # a pixel holds the end time of the first step after which this is true,
    value: Node = ZERO  # or else this at the end
    fields: State = field(default_factory=dict)  # further fields, from the starting state
    update: Callable[[State], State] = lambda stepped: {}  # those fields after a step
    barrier: Node | None = None  # the least energy at which the event can happen
    is_angle: bool = False
    is_error: bool = False


def read_measure(text: str, equations: Equations, parameters: Collection[str]) -> Measure:
    kind, _, rest = (part.strip() for part in text.partition(":"))
    columns = {variable(name): column for name, column in equations.columns.items()}
    names = [*equations.columns, *(name for name in parameters if not name.startswith("#"))]
    with within("measure"):
        match kind.lower(), rest:
            case "flip", _:
                return _flip(rest, equations)
            case "when", _:
                condition = translate(read_condition(rest, names))
                return Measure(f"Time until {rest}", "s", event=substituted(condition, columns))
            case "value", _:
                value = substituted(translate(read_formula(rest, names)), columns)
                return Measure(rest, value=value, is_angle=value.name in equations.angles)
            case "lyapunov", "":
                return _lyapunov(equations)
            case "energy-error", "":
                error, ledger = abs(equations.energy - EXPECTED_ENERGY), {EXPECTED_ENERGY: equations.energy}
                return Measure("Energy error", "J", value=error, fields=ledger, is_error=True)
        raise unknown("measure", text, KINDS)


def _flip(which: str, equations: Equations) -> Measure:
    if not equations.angles:
        raise InputError("this system has no angle to flip. Use value:FORMULA or when:CONDITION.")
    names = equations.angles if which == "any" else [which or equations.angles[-1]]
    if names[0] not in equations.angles:
        raise unknown("angle", which, [*equations.angles, "any"])
    bottoms = {variable(f"#bottom of {name}"): variable(name) for name in names}
    declared = {angle.name: translate(energy) for angle, energy in equations.system.barriers.items()}
    return Measure(
        "Time to first flip",
        "s",
        event=largest(abs(angle - bottom) for bottom, angle in bottoms.items()) > math.pi,
        fields={bottom: math.tau * apply("round", angle / math.tau) for bottom, angle in bottoms.items()},
        barrier=-largest(-declared[name] for name in names) if declared.keys() >= set(names) else None,
    )


def _lyapunov(equations: Equations) -> Measure:
    """The growth of a tangent vector under the exact derivative of each step."""
    state = [*equations.q, *equations.v]
    tangent, doublings = [variable(f"#tangent {each.name}") for each in state], variable("#doublings")
    # No two parts alike, so that it lies along no symmetry.
    parts = [1 / math.sqrt(i + 1) for i in range(len(state))]
    start = {each: node(part / math.hypot(*parts)) for each, part in zip(tangent, parts, strict=True)}

    def update(stepped: State) -> State:
        new = differential([stepped[each] for each in state], dict(zip(state, tangent, strict=True)))
        size = dot(new, new)
        large, small = size > 2.0**20, size < 2.0**-20  # scaling by powers of two needs no logarithm
        scale = where(large, 2.0**-10, where(small, 2.0**10, 1))
        scaled = {name: part * scale for name, part in zip(tangent, new, strict=True)}
        return scaled | {doublings: doublings + where(large, 10, where(small, -10, 0))}

    growth = doublings * math.log(2) + 0.5 * apply("log", dot(tangent, tangent))
    exponent = where(TIME > 0, growth / TIME, 0)
    return Measure("Lyapunov exponent", "1/s", value=exponent, fields=start | {doublings: ZERO}, update=update)
