"""The units of a typed system's names: those that it gives, and those that can be guessed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pendula.algebra.graph import split_sign, variable, walk
from pendula.model.formulas import FormulaScope
from pendula.model.lengths import length_names, squared_parts
from pendula.model.tables import (
    as_name,
    as_text,
    table_at,
)
from pendula.model.values import Values

if TYPE_CHECKING:
    from pendula.model.spec import SystemSpec


def read_units(spec: SystemSpec, scope: FormulaScope, values: Values) -> dict[str, str]:
    """Read the table `units`, on top of "rad" for likely angles and "m" for sure lengths.

    Args:
        spec: The system, with its formulas and columns read.
        scope: Has the names that its formulas may use.
        values: The table [values], as it was written.
    """
    units = dict.fromkeys(_guessed_angles(spec, values), "rad")
    omegas = [name for entry in spec.entries for name in entry.omega_names]
    units |= {name: "rad/s" for name in omegas if name in spec.columns and name in spec.parts}
    known = [*scope.names, *spec.columns, *spec.force_columns, *spec.joint_force_names]
    for name, unit in table_at(spec.table, "units", known).items():
        units[name] = as_text("units", unit)

    angles = [*spec.angles, *(name for name, unit in units.items() if unit == "rad")]
    lengths = _sure_lengths(spec, angles)
    # One length in feet, or g in them, shows that the system is not in metres.
    is_in_metres = all(units.get(name, "m") == "m" for name in lengths)
    if is_in_metres and units.get("g", "m/s²").startswith("m/"):
        for connection in spec.connections:
            units = connection.units | units
        return dict.fromkeys(lengths, "m") | _joint_units(spec) | spec.contact_units | units
    return units


def _joint_units(spec: SystemSpec) -> dict[str, str]:
    """Give the SI units of the joints' forces, and of those of their stops."""
    known = spec.joint_loads.units
    units = {name: known[name] for name in spec.joint_force_names}
    for joint in spec.joints:
        unit = "N" if joint.kind == "slider" else "N·m"
        units |= {f"lambda_{name}": unit for name in joint.stops}
    return units


def _sure_lengths(spec: SystemSpec, angles: list[str]) -> list[str]:
    """Find the coordinates and parameters that are lengths, from how they place the masses.

    What is only drawn proves nothing, since any quantity may be shown as a distance. In every
    form but "bodies", that goes for the bodies too.
    """
    if spec.form != "bodies":
        return spec.declared_lengths
    lengths = [variable(name) for name in spec.declared_lengths]
    lengths += [connection.length for connection in spec.connections]
    for body in spec.bodies:
        lengths += body.centre
        if body.shape and body.frame.is_rotating:  # its size then gives its inertia
            lengths += body.shape.size
    gaps = [contact.gap for contact in spec.contacts.values() if not contact.sides]
    balanced = [*spec.constraints.values(), *gaps, *squared_parts(spec.potential)]
    found = length_names(lengths, balanced, spec.formulas, angles)
    found -= {"g", *(body.mass.name for body in spec.bodies)}
    return [name for name in (*spec.coordinates, *spec.parameters) if name in found]


def _guessed_angles(spec: SystemSpec, values: Values) -> list[str]:
    """Find the parameters that a sine or cosine is taken of, and what is given in degrees.

    `values` are as the user wrote them, such as "30deg". Those alone would not do, since a
    saved file has its values in radians.
    """
    trig_operands = {part.args[0] for part in walk(spec.formulas) if part.op in ("sin", "cos")}
    for joint in spec.joints:
        if joint.kind == "hinge":
            trig_operands |= {split_sign(limit)[1] for limit in joint.limits}
    angles = [name for name in spec.parameters if variable(name) in trig_operands]
    for key, value in values.items():
        name = as_name(key)
        is_in_degrees = str(value).rstrip().endswith(("deg", "°"))
        if is_in_degrees and (name in spec.parameters or name in spec.coordinates):
            angles.append(name)
    return angles
