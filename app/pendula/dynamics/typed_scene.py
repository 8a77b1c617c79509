"""The scene of a system that a user typed: its `System`, and guesses at its sliders and map."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO, Node, evaluate, node, substitute, variable, walk
from pendula.algebra.magnitude import is_typical
from pendula.cache.kept import call_by_disk
from pendula.dynamics.constraints.assembly import assembled_start
from pendula.dynamics.constraints.map_starts import map_starts_of
from pendula.dynamics.joint_forces import joint_forces, named_components
from pendula.dynamics.points import names_in
from pendula.dynamics.rows import POINT, key
from pendula.dynamics.thrown_map import solved_map_limits, thrown_map
from pendula.errors import InputError
from pendula.model.events import formulas_of, memory_for
from pendula.model.leaders import guessed_leaders
from pendula.model.names import MAX_COORDINATES
from pendula.model.odes import check_solvable
from pendula.model.repetition import for_each_name
from pendula.model.scene import Scene
from pendula.model.slips import check_no_units, check_wheels
from pendula.model.spec import SystemSpec
from pendula.model.system import Body, System
from pendula.model.validation import check_physical, check_weight, likely_mistakes
from pendula.model.values import INPUTS, START, Number, Values, subscript

Range = tuple[float, float]  # low and high
Axis = tuple[str, float, float]  # a value's name, low and high

TRIAL_COUNT = 41  # places along an axis, at which a start is tried


def scene_from_spec(spec: SystemSpec, title: str, tables: Values | None = None) -> Scene:
    """Make the scene of a typed system.

    Args:
        spec: The checked [system] table, with its values.
        title: The scene's title.
        tables: Defaults for `run`, `map`, `view` and `sliders`, in place of the guesses.
    """
    check_weight(spec)
    check_no_units(spec)
    check_wheels(spec)
    tables = tables or {}
    given_sliders = for_each_name(tables.get("sliders", {}), spec.repetition, spec.values)
    values = [_declared(spec, name, given_sliders) for name in (*spec.parameters, *spec.variables)]
    values = _with_leaders_guessed(spec, values, given_sliders)
    sliders = {value.name: value.slider for value in values if value.slider}

    def system() -> System:
        return _system(spec, frozenset(spec.parameters))

    @cache
    def defaults() -> Mapping[str, Values]:
        return {**tables, "map": _map_defaults(spec, sliders, system, tables.get("map", {}))}

    def computed(given: Values) -> Mapping[str, float]:
        check_physical(spec, given)
        if spec.odes:
            check_solvable(spec.odes, spec.variables, given)
        return {}

    return Scene(
        title=title,
        order=0,
        declare=lambda given: values,
        system=system,
        computed=computed,
        defaults=lambda given: defaults(),
        is_periodic=_is_periodic(spec),
        notices=lambda given: likely_mistakes(spec, given),
        about={"summary": spec.about, "try": spec.ideas},
        units=spec.units,
        speed_unit="m/s" if spec.bodies else "",
        needs_assembly=bool(spec.constraints or spec.contacts or spec.attitudes),
        cost=spec.cost,
        spec=spec,
    )


# The system


@lru_cache(maxsize=32)
def _system(spec: SystemSpec, parameters: frozenset[str]) -> System:
    """Build the System of a spec whose parameters have these names."""
    points = [piece.centre for piece in spec.pieces]
    bodies = [
        Body(body.mass, body.centre, body.inertia, body.frame.spin, body.exhaust, body.velocity)
        for body in spec.bodies
    ]
    if not bodies:  # it is drawn as one point, in the space of its coordinates
        points.append(state_point(spec))
        bodies = [Body(1, state_point(spec))]
    drawn: dict[str, Node] = {}
    for index, point in enumerate(points):
        drawn |= {key(POINT, index, axis): x for axis, x in zip("xyz", point, strict=True)}

    gravity = variable("g") if spec.gravity and "g" in parameters else 0
    reactions = joint_forces(spec, node(gravity))
    components = named_components(reactions)
    joint_parts = {name: components[name] for name in spec.joint_force_names}
    in_joints = {variable(name): force for name, force in joint_parts.items()}
    forces = {variable(name): force for name, force in spec.force_columns.items()} | in_joints
    changing = {name: variable(name) for name in (*spec.changing_parameters, *spec.inputs)}
    derivatives = []
    if spec.derivatives:
        derivatives = [spec.derivatives[name] for name in spec.coordinates]
    return System(
        coordinates=[variable(name) for name in spec.coordinates],
        angles=[variable(name) for name in spec.angles],
        bodies=bodies,
        gravity=gravity,
        potential=spec.potential,
        lagrangian=spec.lagrangian,
        hamiltonian=spec.hamiltonian,
        momenta=[variable(name) for name in spec.momenta],
        derivatives=derivatives,
        second_order=[variable(name) for name in spec.partners] if derivatives else [],
        unsolved=spec.odes.unsolved if spec.odes else None,
        dissipation=spec.dissipation,
        forces={variable(name): force for name, force in spec.forces.items()},
        attitudes=spec.attitudes,
        constraints=spec.constraints,
        contacts=spec.contacts,
        pushes=spec.pushes,
        joint_forces=list(reactions.values()),
        dependent=spec.dependent,
        inputs=spec.inputs,
        memory=memory_for(spec.events, spec.parameters),
        triggers=[event.with_replaced(in_joints) for event in spec.events],
        # The user's own columns may name the forces' columns.
        columns=spec.force_columns | substitute(spec.columns, forces) | changing,
        counts=spec.repetition.counts if spec.repetition.is_used else None,
        parts=spec.parts | joint_parts,
        drawn=drawn,
    )


def space_axes(spec: SystemSpec) -> list[str]:
    """Name what a `spec` without bodies is drawn against.

    One coordinate gets its phase plane, unless there is scenery, which has no place in that.
    """
    if len(spec.variables) == 3 and not spec.scenery:  # its whole state can be seen
        return spec.variables
    if len(spec.coordinates) > 1:
        return spec.coordinates[:3]
    if spec.spins:
        return spec.spins[:3]
    if spec.scenery:
        return spec.coordinates
    return spec.variables


def state_point(spec: SystemSpec) -> list[Node]:
    """Give the x, y and z of the point that stands for a `spec` without bodies."""
    return [*map(variable, space_axes(spec)), ZERO, ZERO][:3]


def _is_periodic(spec: SystemSpec) -> bool:
    """Say whether whole turns of the angles change nothing, as tried at a few random states.

    A torsion spring, k·θ², makes it false.
    """
    random = np.random.default_rng(0)
    state = {name: random.uniform(0.1, 0.6, 3) for name in ("t", *spec.variables, *spec.rates)}
    # Each angle turns another number of times, or a spring between two of them would not show.
    turned = {name: state[name] + turns * math.tau for turns, name in enumerate(spec.angles, 1)}
    formulas = [*spec.formulas, *formulas_of(spec.events)]
    before = evaluate(formulas, defaultdict(float, spec.values | state))
    after = evaluate(formulas, defaultdict(float, spec.values | state | turned))
    with np.errstate(all="ignore"):
        return all(
            np.allclose(old, new, atol=1e-12 * np.abs(old).max(), equal_nan=True)
            for old, new in zip(before, after, strict=True)
        )


# The sliders

# Unicode lacks most letters as subscripts, so there can be no rule for them.
_CONTACT_LABELS = {"mu_s": "μₛ", "mu_k": "μₖ", "e_t": "eₜ"}
_CHANGED_BY_EVENTS = "Changed by events"


class _SliderGuess(NamedTuple):
    """How a value is presented, as guessed from its role and its size."""

    label: str
    help: str
    unit: str
    group: str
    range: Range


def _declared(spec: SystemSpec, name: str, given_sliders: Mapping[str, Range]) -> Number:
    """Declare one of a spec's values, and check it against that declaration."""
    if name in spec.repetition.counts:
        return _declared_count(spec, name, given_sliders)
    value = spec.values.get(name, 0.0)
    if name in spec.release_flags:
        return _declared_release(name, value)
    guess = _guessed_slider(spec, name, value)
    help_text = guess.help
    if name in spec.dependent:
        help_text += ", which the constraints decide"
    low, high = given_sliders.get(name, guess.range)
    number = Number(
        name,
        value,
        help_text,
        label=guess.label,
        unit=guess.unit,
        group=guess.group,
        slider=(low, high),
        above=0 if _is_mass(spec, name) else -math.inf,
    )
    # This raises InputError if the value is not allowed, as for a mass of 0.
    number.read(value)
    return number


def _declared_release(name: str, value: float) -> Number:
    """Declare the value that says whether a string has let go, and check it."""
    string = name.removesuffix("_released")
    help_text = f"1 if {string} has let go already"
    label = f"{string} let go"
    number = Number(
        name, value, help_text, label=label, group=_CHANGED_BY_EVENTS, least=0, most=1, whole=True
    )
    number.read(value)
    return number


def _with_leaders_guessed(
    spec: SystemSpec, values: list[Number], given_sliders: Mapping[str, Range]
) -> list[Number]:
    """Improve the guesses for the parameters among the `values` that others follow."""
    declared = {value.name: value for value in values}
    for name, guess in guessed_leaders(spec.followers, declared).items():
        if name in spec.parameters and not guess.whole:
            slider = declared[name].slider if name in given_sliders else guess.slider
            declared[name] = replace(guess, slider=slider)
    return list(declared.values())


def declared_leader(name: str, value: float, is_angle: bool) -> Number:
    """Declare a value that a scene lacks, and that some of its own are to follow.

    Args:
        name: Its name.
        value: Its first number.
        is_angle: Whether that was written in degrees.
    """
    size = _size_of(value)
    slider = (0, 3 * size) if value > 0 else _either_side(3 * size)
    unit = "rad" if is_angle else ""
    return Number(name, value, "Parameter", label=label_of(name), unit=unit, slider=slider)


def _size_of(value: float) -> float:
    return min(max(abs(value), 1e-100), 1e100) if value else 1.0


def _declared_count(spec: SystemSpec, name: str, given_sliders: Mapping[str, Range]) -> Number:
    """Declare a count. Its slider stops about where there would be too many coordinates."""
    count = spec.repetition.counts[name]
    most = max(1, count) * MAX_COORDINATES // (len(spec.coordinates) + len(spec.spins))
    guess = (min(1, count), max(2, count, min(most, max(12, 2 * count))))
    low, high = given_sliders.get(name, guess)
    return Number(name, count, "Count", label=label_of(name), slider=(low, high), whole=True)


def _guessed_slider(spec: SystemSpec, name: str, value: float) -> _SliderGuess:
    """Guess how to present a value, by its role in the system."""
    size = _size_of(value)
    coordinate = name.removesuffix("_dot")
    is_angle = coordinate in spec.angles
    unit = spec.units.get(coordinate, "rad" if is_angle else "")
    body = name[:-3]  # if it is a free body's variable, such as top_qw or top_wx

    if name in spec.quaternions:
        return _SliderGuess(f"{body} {name[-2:]}", f"Attitude of {body}", unit, START, (-1.0, 1.0))
    if name in spec.spins:
        axis = name[-1]
        help_text = f"Angular velocity of {body}, about its own {axis}"
        span = _either_side(max(2 * size, 10))
        return _SliderGuess(f"{body} ω{axis}", help_text, "rad/s", START, span)
    if name in spec.momenta:
        span = _either_side(max(2 * size, 2))
        return _SliderGuess(label_of(name), "Momentum", spec.units.get(name, ""), START, span)
    if name in spec.rates:
        label = f"{label_of(coordinate)}′"
        span = _either_side(max(2 * size, 10 if is_angle else 2))
        rate_unit = spec.units.get(name, f"{unit}/s" if unit else "")
        return _SliderGuess(label, f"Rate of {coordinate}", rate_unit, START, span)
    if name in spec.coordinates:
        if is_angle:
            span = _either_side(math.pi)
        elif value >= 0.5 and name not in spec.declared_lengths:
            # It may be a size, which must stay positive.
            span = (size / 4, 1.75 * size)
        else:
            span = _either_side(max(1, 2 * abs(value)))
        span = _within_limits(spec, name, span)
        return _SliderGuess(label_of(name), "Coordinate", unit, START, span)
    if name in spec.inputs:
        help_text = "Input, to which a controller adds"
        return _SliderGuess(label_of(name), help_text, unit, INPUTS, _either_side(3 * size))
    return _parameter_slider(spec, name, value, size)


def _within_limits(spec: SystemSpec, name: str, span: Range) -> Range:
    """Move the ends of the `span` of a coordinate's slider to its joint's stops, if it has any."""
    low, high = span
    width = high - low
    for joint in spec.joints:
        if joint.coordinate != name:
            continue
        if joint.low is not None:
            low = float(*evaluate([joint.low], spec.values))
            high = high if high > low else low + width
        if joint.high is not None:
            high = float(*evaluate([joint.high], spec.values))
            low = low if low < high else high - width
    return (low, high) if math.isfinite(high - low) else span


def _parameter_slider(spec: SystemSpec, name: str, value: float, size: float) -> _SliderGuess:
    """Guess how to present a parameter, whose value has about this size."""
    is_mass = _is_mass(spec, name)
    shapes = [piece.shape for piece in (*spec.pieces, *spec.scenery) if piece.shape]
    is_dimension = any(variable(name) in shape.size for shape in shapes)
    is_dimension |= any(variable(name) is string.length for string in spec.strings)
    is_of_spring = any(variable(name) in spring.coefficients.values() for spring in spec.springs)
    frictions = [written.friction for written in spec.coefficients.values() if written.friction]
    restitutions = [contact.restitution for contact in spec.contacts.values()]
    restitutions += [law.restitution for law in frictions]
    is_friction = any(variable(name) in (law.static, law.kinetic) for law in frictions)

    span: Range
    if variable(name) in restitutions:
        span = (0, 1)
    elif is_friction:
        span = (0, max(1, 2 * value))
    elif is_mass or is_dimension:
        span = (size / 10, 3 * size)
    elif value > 0 or is_of_spring:
        span = (0, 3 * size)
    else:
        span = _either_side(3 * size)

    unit = ""
    if is_mass:
        unit = "kg"
    elif name == "g" and spec.bodies:
        unit = "m/s²"
    help_text = "Mass" if is_mass else "Parameter"
    group = "Parameters"
    if name in spec.changing_parameters:
        help_text += " at the start. Events change it"
        group = _CHANGED_BY_EVENTS
    return _SliderGuess(label_of(name), help_text, spec.units.get(name, unit), group, span)


def _is_mass(spec: SystemSpec, name: str) -> bool:
    return variable(name) in [body.mass for body in spec.bodies]


def _either_side(reach: float) -> Range:
    return (-reach, reach)


def label_of(name: str) -> str:
    """Write a `name` as a label: theta1 as θ₁, Omega as Ω, p_theta as p_θ and mu_s as μₛ."""
    if name in _CONTACT_LABELS:
        return _CONTACT_LABELS[name]
    if re.match(r"(p|mu)_\D", name):
        return "_".join(map(label_of, name.split("_", 1)))
    match = re.fullmatch(r"(.+?)_?([0-9]*)", name)
    assert match
    stem, index = match.groups()
    case = "CAPITAL" if stem.istitle() else "SMALL"
    letter = stem.upper().replace("LAMBDA", "LAMDA")  # as Unicode spells it
    with suppress(KeyError):
        stem = unicodedata.lookup(f"GREEK {case} LETTER {letter}")
    return stem + subscript(index)


# The map


def _map_defaults(
    spec: SystemSpec, sliders: Mapping[str, Range], system: Callable[[], System], given: Values
) -> Values:
    """Give the [map] table: what is `given`, and guesses at the axes and the measure.

    The axes are the first two values, over their sliders. With constraints or contacts they are two
    that are left free, as far as they can go. Only that needs the `system` to be built.
    A loose body with friction or a shape is thrown instead.

    Args:
        spec: The typed system.
        sliders: The (low, high) ends of each value's slider, by name.
        system: Builds the System, which is slow.
        given: The settings of [map] that take the place of the guesses.
    """
    if spec.needs_contact_solver:
        given = {**solved_map_limits(spec), **thrown_map(spec, sliders), **given}
    pairs = _candidate_axes(spec)
    axes = None
    if (spec.constraints or spec.contacts) and not given.keys() >= {"x", "y"}:
        # A crease is a rounded kink, as of abs. Its width comes from typical sizes, not yet known.
        crease_sizes = names_in(filter(is_typical, walk(spec.formulas)))
        typed = dict.fromkeys([*spec.variables, *crease_sizes], 0.0)  # sharp creases will do here
        axes = call_by_disk(_first_free_axes, system(), typed | spec.values, sliders, pairs)
    if axes is None:
        axes = [(name, *sliders[name]) for name in pairs[0]]
    x, y = axes
    measure = "flip" if spec.angles else f"value:{x[0]}"
    return {"x": x, "y": y, "measure": measure, **given}


def _candidate_axes(spec: SystemSpec) -> list[tuple[str, str]]:
    """List the pairs of values that might be a map's axes, with the likeliest first."""
    decided = {*spec.quaternions, *spec.dependent}
    free = [name for name in spec.variables if name not in decided] or spec.variables
    whole = {*spec.repetition.counts, *spec.release_flags}
    names = [*free, *(name for name in spec.parameters if name not in whole)]
    pairs = list(combinations(names, 2)) or [(names[0], names[0])]
    if not spec.constraints:
        return pairs
    # Two coordinates are often bound to each other, so a coordinate and its own rate come first.
    phase_planes = [(name, spec.partners[name]) for name in free if spec.partners.get(name) in free]
    return phase_planes + pairs


def _first_free_axes(
    system: System,
    typed: dict[str, float],
    sliders: Mapping[str, Range],
    pairs: list[tuple[str, str]],
) -> list[Axis] | None:
    """Give the first of these pairs that the constraints leave free, cut to where it has starts.

    Args:
        system: The typed system.
        typed: All its values by name, with the start as it was typed.
        sliders: The (low, high) ends of each value's slider, by name.
        pairs: The names of two values that might be a map's axes, with the likeliest first.

    Returns:
        Two axes as (name, low, high), or None if no pair will do or the system has no start.
    """
    try:
        start = typed | assembled_start(system, typed).values
    except InputError:  # the experiment will say what is wrong with its start
        return None
    decided: set[str] = set()  # by the constraints, whatever the other axis is
    for pair in pairs:
        if decided.isdisjoint(pair):
            try:
                return _reachable_axes(system, start, pair, sliders)
            except InputError as refusal:
                decided.add(refusal.name)
    return None


def _reachable_axes(
    system: System, start: Mapping[str, float], pair: tuple[str, str], sliders: Mapping[str, Range]
) -> list[Axis]:
    """Cut each value's slider to the part that has starts, while the other value stays as it is.

    A place has a start if the constraints and contacts can be kept there. `pair` names the two
    values, and `start` has all values by name. A slider with no such part is kept whole. It raises
    InputError if the constraints do not leave the pair free.
    """
    x_name, y_name = pair
    x_trials = np.linspace(*sliders[x_name], TRIAL_COUNT)
    y_trials = np.linspace(*sliders[y_name], TRIAL_COUNT)
    x = np.append(x_trials, np.full(TRIAL_COUNT, start[x_name]))
    y = np.append(np.full(TRIAL_COUNT, start[y_name]), y_trials)
    _, exists = map_starts_of(system, pair).at(start, x, y)

    axes = []
    for name, trials, has_start in zip(
        pair, (x_trials, y_trials), np.split(exists, 2), strict=True
    ):
        reached = trials[has_start] if has_start.sum() > 1 else trials
        axes.append((name, float(reached[0]), float(reached[-1])))
    return axes
