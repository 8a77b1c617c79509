"""Checks of a typed system that need only its formulas. The others are in validation.py."""

from __future__ import annotations

import re
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pendula.algebra.graph import Node
from pendula.errors import InputError, quoted
from pendula.model.cost import MAX_COST, estimate_cost
from pendula.model.events import formulas_of
from pendula.model.formulas import TOO_LONG, names_of, refuse_names

if TYPE_CHECKING:
    from pendula.model.spec import SystemSpec

_MISSPELLING_LIKENESS = 0.8  # an unused value's name that is so like a variable's was meant for it


def check_form(spec: SystemSpec) -> None:
    """Refuse a `spec` whose formulas leave its motion open, or leave out what it declares."""
    _check_inputs(spec)
    _check_motion_is_determined(spec)
    _check_unused_values(spec)


def _check_inputs(spec: SystemSpec) -> None:
    """Check that each input is used, and only in forces, since it jumps at every sample."""
    if not spec.inputs:
        return
    key = "forces" if spec.is_mechanical else spec.form
    placing = spec.piece_formulas
    if spec.odes:  # a body's spin may then be an input, as a robot's is
        placing = [x for piece in spec.pieces for x in piece.centre]
    refuse_names(
        [*placing, *spec.energies_and_constraints],
        spec.inputs,
        f"{{}} can act only through {key}, not an energy, a body or a constraint.",
        "inputs",
    )
    unused = set(spec.inputs) - names_of(spec.force_formulas)
    if unused:
        name = min(unused)
        first_variable = [*spec.coordinates, *spec.spins][0]
        example = f'{key} = {{ {first_variable} = "{name}" }}'
        if spec.odes:
            example = f"{spec.odes.unknowns[0]} = {name}"
        raise InputError(
            f"{quoted(name)} does nothing. Use it, as in {example}.", key="inputs", name=name
        )


def _check_motion_is_determined(spec: SystemSpec) -> None:
    """Check that every variable will have an equation of motion."""
    if not spec.is_mechanical:
        for name in spec.coordinates:
            if name not in spec.derivatives:
                message = f"the coordinate {quoted(name)} needs one."
                raise InputError(message, key="derivatives", name=name)
    elif spec.hamiltonian is not None:
        _check_hamiltonian(spec, spec.hamiltonian)
    else:
        _check_kinetic_energy(spec)


def _check_hamiltonian(spec: SystemSpec, hamiltonian: Node) -> None:
    """Check that it is written in each momentum, and in no rate."""
    used = names_of([hamiltonian])
    for name, rate, momentum in zip(spec.coordinates, spec.rates, spec.momenta, strict=True):
        requirement = f"it must be written in {quoted(momentum)}, the momentum of {name}"
        if rate in used:
            raise InputError(f"{requirement}, not in {rate}.", key="hamiltonian")
        if momentum not in used:
            raise InputError(f"{requirement}.", key="hamiltonian")


def _check_kinetic_energy(spec: SystemSpec) -> None:
    """Check that each rate and each spin is in the Lagrangian or in a constraint."""
    if spec.lagrangian is None and not spec.bodies:
        raise InputError(
            "[system] needs a lagrangian, a hamiltonian, derivatives, equations, "
            "or a [[system.bodies]] with a mass."
        )
    present = _names_in_equations(spec)
    for name, rate in zip(spec.coordinates, spec.rates, strict=True):
        if rate not in present:
            for joint in spec.joints:
                if joint.coordinate == name and spec.lagrangian is None:
                    joint.refuse_as_massless()
            raise _massless_coordinate(spec, name)
    missing_spins = set(spec.spins) - present
    if missing_spins:
        raise _massless_spin(spec, min(missing_spins))


def _names_in_equations(spec: SystemSpec) -> set[str]:
    """Return the names, with those of rates, that the Lagrangian and the constraints have.

    The bodies' formulas and the constraints get differentiated in time, so each name in them
    brings in its rate, NAME_dot.
    """
    differentiated = list(spec.constraints.values())
    if spec.lagrangian is None:
        for body in spec.bodies:
            differentiated += body.formulas
        energy = spec.potential
    else:
        energy = spec.lagrangian
    names = names_of(differentiated)
    return names | {f"{name}_dot" for name in names} | names_of([energy])


def _massless_coordinate(spec: SystemSpec, name: str) -> InputError:
    """Make the error for a coordinate that has no kinetic energy."""
    orientations = [row for piece in spec.pieces for row in piece.frame.axes]
    turns_a_piece = any(name in names_of(row) for row in orientations)
    if name in spec.used_names or turns_a_piece:
        fault = "has no kinetic energy, so the mass matrix is singular"
    else:
        fault = "is unused"
    if spec.lagrangian is None:
        remedy = "a body's position, or give the body that it turns an inertia"
    else:
        remedy = f"the lagrangian, as {name}_dot"
    return InputError(
        f"The coordinate {quoted(name)} {fault}. Remove it, or use it in {remedy}.", name=name
    )


def _massless_spin(spec: SystemSpec, spin: str) -> InputError:
    """Make the error for a free body's spin, such as top_wx, that has no kinetic energy."""
    body, _, _ = spin.rpartition("_")
    if spec.lagrangian is None:
        remedy = "Give it a shape or an inertia"
    else:
        remedy = f"Use {spin} in the lagrangian"
    return InputError(
        f"The free body {quoted(body)} has no inertia to turn with. {remedy}.", name=body
    )


def _check_unused_values(spec: SystemSpec) -> None:
    """Refuse an unused value that seems a misspelt start value. Any other is harmless.

    If the start is given too, it may have followed that one.
    """
    turning_starts = {
        name: entry.title
        for entry in spec.entries
        if entry.freedom.is_loose_point
        for name in (f"{entry.name}_angle", f"{entry.name}_angle_dot", *entry.spin_names)
    }
    for name in spec.unused_values:
        if name in turning_starts:
            raise InputError(
                f"{turning_starts[name]} has no inertia, so it does not turn, and "
                f"{quoted(name)} does nothing. Give it a shape or an inertia.",
                name=name,
            )
        spelling = re.sub(r"_v([xyz])$", r"_\1_dot", name.lower())  # ball_vz is a rate
        meant = get_close_matches(spelling, spec.variables, 1, _MISSPELLING_LIKENESS)
        if meant and meant[0] not in spec.values:
            raise InputError(
                f"No formula uses the value {quoted(name)}. Did you mean '{meant[0]}'?",
                name=name,
            )


def checked_cost(spec: SystemSpec) -> int:
    """Return the estimated cost of deriving a `spec`, or refuse it if that is too high."""
    # The inertial formulas give the mass matrix, and so need second derivatives.
    if spec.lagrangian is None:
        inertial = [component for body in spec.bodies for component in body.centre]
    else:
        inertial = [spec.lagrangian]
    gaps = [contact.gap for contact in spec.contacts.values()]
    in_solver = []
    if spec.needs_contact_solver:
        in_solver = gaps + [part for contact in spec.contacts.values() for part in contact.slip]
        gaps = []
    cost = estimate_cost(
        spec.configuration,
        inertial,
        others=[*spec.formulas, *spec.columns.values(), *formulas_of(spec.events)],
        constraints=[*spec.constraints.values(), *gaps],
        in_solver=in_solver,
    )
    total_cost = cost.differentiating + cost.solving
    if total_cost <= MAX_COST:
        return total_cost
    if cost.solving > cost.differentiating:
        raise InputError(
            f"{TOO_LONG}: it has too many constraints and contacts for so many coupled "
            "coordinates. Use fewer of either."
        )
    raise InputError(
        f"{TOO_LONG}: its formulas are past the limit for so many coordinates. Shorten them."
    )
