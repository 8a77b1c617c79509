"""A [system] table, read and checked. Nothing is derived here, so it is quick enough to run as one types."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from pendula.algebra.graph import Node, variable, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, unknown, within
from pendula.model.constraints import Restraints
from pendula.model.cost import MOST_WORK, work_of
from pendula.model.formulas import TOO_LONG, Formulas, names_of, refuse_names
from pendula.model.pieces import Piece, Pieces, entries_of
from pendula.model.tables import (
    Table,
    as_name,
    as_text,
    check_count,
    check_keys,
    list_at,
    named_at,
    names_at,
    table_at,
)
from pendula.model.values import Flag, Number, Values

MOST_COORDINATES = 32  # a free body's attitude counts as three
MOST_INPUTS = 32
MOST_NAMED = 200  # in `define`, and in `columns`

SUBJECTS = (
    "Pendulums", "Oscillators", "Rigid bodies", "Linkages", "Constraints and contacts", "Control", "Orbits and chaos",
)  # fmt: skip

_RESTRAINTS = ("constraints", "contacts", "dependent")
_FORMS = {  # the keys that give the motion, each with those that cannot go with it
    "derivatives": (
        "hamiltonian",
        "momenta",
        "lagrangian",
        "potential",
        "dissipation",
        "forces",
        *_RESTRAINTS,
    ),
    "hamiltonian": ("lagrangian", "potential", *_RESTRAINTS),
    "lagrangian": ("potential",),
}
_KEYS = (
    "coordinates", "angles", "bodies", "scenery", "gravity", "lagrangian", "potential", "hamiltonian", "momenta",
    "derivatives", "dissipation", "forces", "inputs", *_RESTRAINTS, "define", "columns", "units", "about", "try",
    "subject",
)  # fmt: skip


class SystemSpec:
    """Its formulas are on the graph. Equal definitions have the same table, whatever their values."""

    def __init__(self, table: Table, values: Values) -> None:
        check_keys(table, _KEYS, "key of [system]")
        self.table, entries = table, entries_of(table)
        self.form = next((key for key in _FORMS if key in table), "bodies")
        self.coordinates, self.angles = names_at(table, "coordinates"), names_at(table, "angles")
        self.rates = (
            [] if self.form == "derivatives" else [f"{name}_dot" for name in self.coordinates]
        )
        self.quaternions = [name for entry in entries for name in entry.quaternion]
        self.spins = [name for entry in entries if entry.is_free for name in entry.spin]
        self._check_coordinates()
        self.momenta = self._momenta()
        self.partners = dict(zip(self.coordinates, self.momenta or self.rates, strict=False))
        self.variables = [
            *self.coordinates,
            *self.quaternions,
            *self.partners.values(),
            *self.spins,
        ]
        self.values = dict.fromkeys(self.quaternions[::4], 1.0)
        self.values |= {
            (name := as_name(key)): Number(name, 0, "").read(value) for key, value in values.items()
        }
        self.inputs = self._inputs()
        self.values |= {name: self.values.get(name, 0.0) for name in self.inputs}
        self.parameters = [name for name in self.values if name not in self.variables]
        self._check_starts()

        speeds = [*self.rates, *self.spins]
        places = [name for entry in entries for name in entry.places]
        rates = (
            {name: f"{name}_dot" for name in (*self.coordinates, *self.quaternions, *places)}
            if speeds
            else {}
        )
        spins = [name for entry in entries for name in entry.spin if speeds]
        names = ["t", *self.variables, *self.parameters, *(self.rates if self.momenta else ())]
        formulas = Formulas(names, self.variables, rates, places, spins, self._new_names("define"))
        pieces = Pieces(
            entries, formulas, [*self.variables, *self.rates, "t"], speeds, self.form == "bodies"
        )
        self.pieces, self.scenery, self.attitudes = pieces.bodies, pieces.scenery, pieces.attitudes
        self.turns = pieces.angles
        self.parts = {
            name: formulas.spelled(translate(each)) for name, each in formulas.parts.written.items()
        }
        self.parts |= formulas.meanings
        self._read_motion(formulas)
        self.gravity = self._gravity()
        restraints = Restraints(
            table, formulas, pieces.points, [*self.coordinates, *self.quaternions], speeds
        )
        self.constraints, self.contacts, self.pushes = (
            restraints.constraints,
            restraints.contacts,
            restraints.pushes,
        )
        self.dependent = self._dependent()
        self._read_columns(formulas, restraints.columns)
        self.units: dict[str, str] = dict.fromkeys(
            self._other_angles(values), "rad"
        ) | self._given_units(formulas)
        self.about = as_text("about", table.get("about", ""))
        self.subject = as_text("subject", table.get("subject", SUBJECTS[0]))
        if self.subject not in SUBJECTS:
            with within("subject"):
                raise unknown("subject", self.subject, SUBJECTS)
        self.ideas = [as_text("try", idea) for idea in list_at(table, "try")]
        self._check_inputs()
        self._check_use()
        self._check_work()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SystemSpec) and self.table == other.table

    def __hash__(self) -> int:
        return hash(tuple(self.coordinates))

    @property
    def bodies(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.is_massive]

    @cached_property
    def formulas(self) -> list[Node]:
        """Those that decide the motion, or place a body."""
        return [
            *(each for piece in self.pieces for each in piece.formulas),
            *(self.dissipation, *self.forces.values(), *self.derivatives.values()),
            *self._shaping,
        ]

    @property
    def _shaping(self) -> list[Node]:
        """Its energies, constraints and contacts."""
        return [
            *(
                each
                for each in (self.potential, self.lagrangian, self.hamiltonian)
                if each is not None
            ),
            *self.constraints.values(),
            *(
                each
                for contact in self.contacts.values()
                for each in (contact.gap, contact.restitution)
            ),
        ]

    def _read_motion(self, formulas: Formulas) -> None:
        table = self.table
        self.lagrangian, self.hamiltonian = (
            formulas.read(key, table[key]) if key in table else None
            for key in ("lagrangian", "hamiltonian")
        )
        self.potential = formulas.read("potential", table.get("potential", 0))
        self.dissipation = formulas.read("dissipation", table.get("dissipation", 0))
        forces = table_at(table, "forces", [*self.coordinates, *self.spins])
        self.forces = {
            name: formulas.read(f"force on {name}", text) for name, text in forces.items()
        }
        derivatives = table_at(table, "derivatives", self.coordinates)
        self.derivatives = {
            name: formulas.read(f"derivative of {name}", text) for name, text in derivatives.items()
        }

    def _gravity(self) -> bool:
        """Whether the bodies have weight from g."""
        if "gravity" not in self.table:
            return "g" in self.parameters
        gravity = bool(Flag("gravity", True, "").read(self.table["gravity"]))
        if gravity and "g" not in self.parameters:
            raise InputError("it needs a value g. Add g = 9.81 to [values].", key="gravity")
        return gravity

    def _read_columns(self, formulas: Formulas, forces: Mapping[str, Node]) -> None:
        columns = self._new_names("columns")
        self.force_columns = {
            name: each for name, each in forces.items() if name not in (*formulas.names, *columns)
        }
        known = [*(() if self.form == "derivatives" else ["energy"]), *self.force_columns]
        with within("columns"):
            self.columns = {
                name: formulas.read(name, text, known) for name, text in columns.items()
            }

    def _given_units(self, formulas: Formulas) -> dict[str, str]:
        units = table_at(self.table, "units", [*formulas.names, *self.columns, *self.force_columns])
        return {name: as_text("units", unit) for name, unit in units.items()}

    def _other_angles(self, values: Values) -> list[str]:
        """Values that are written in degrees, and parameters that a sine is taken of, as they are once saved."""
        in_degrees = {
            as_name(key)
            for key, value in values.items()
            if str(value).rstrip().endswith(("deg", "°"))
        }
        waved = {each.args[0] for each in walk(self.formulas) if each.op in ("sin", "cos", "tan")}
        found = [name for name in self.parameters if variable(name) in waved]
        return [*found, *(in_degrees & {*self.parameters, *self.coordinates})]

    def _momenta(self) -> list[str]:
        if self.form != "hamiltonian":
            if "momenta" in self.table:
                raise InputError(
                    "they belong with a hamiltonian, which this system has not.", key="momenta"
                )
            return []
        names = names_at(self.table, "momenta") or [f"p_{name}" for name in self.coordinates]
        if len(names) != len(self.coordinates):
            raise InputError(
                f"there must be one for each coordinate, so {len(self.coordinates)}.", key="momenta"
            )
        for name in set(names) & {*self.coordinates, *self.rates}:
            raise InputError(
                f"{quoted(name)} is a coordinate or a rate already.", key="momenta", name=name
            )
        return names

    def _inputs(self) -> list[str]:
        names = names_at(self.table, "inputs")
        check_count("inputs", names, MOST_INPUTS)
        for name in set(names) & {*self.variables, *self.rates}:
            raise InputError(
                f"{quoted(name)} is a coordinate or a rate already.", key="inputs", name=name
            )
        return names

    def _check_inputs(self) -> None:
        """An input jumps at each sample, which only a force can do."""
        driving = [self.dissipation, *self.forces.values(), *self.derivatives.values()]
        if self.inputs:
            others = [*(x for piece in self.pieces for x in piece.formulas), *self._shaping]
            place = "derivatives" if self.derivatives else "forces"
            refuse_names(
                others,
                self.inputs,
                f"{{}} can act only through {place}, not an energy, a body or a constraint.",
                "inputs",
            )
            for name in sorted(set(self.inputs) - names_of(driving)):
                example = f'{place} = {{ {(self.coordinates or self.spins)[0]} = "{name}" }}'
                raise InputError(
                    f"{quoted(name)} does nothing. Use it, as in {example}.",
                    key="inputs",
                    name=name,
                )

    def _dependent(self) -> list[str]:
        """A dependent coordinate's rate is dependent too."""
        names = names_at(self.table, "dependent")
        check_keys(dict.fromkeys(names), self.variables, "start value in dependent")
        if names and not (self.constraints or self.contacts):
            raise InputError(
                "only a constraint or a contact can fix a start value.", key="dependent"
            )
        return [*names, *(self.partners[name] for name in names if name in self.partners)]

    def _new_names(self, key: str) -> dict[str, Any]:
        given = named_at(self.table, key, MOST_NAMED)
        for name in given.keys() & {*self.variables, *self.rates, *self.parameters}:
            raise InputError(
                f"{quoted(name)} is the name of a value already. Choose another.",
                key=key,
                name=name,
            )
        return given

    def _check_starts(self) -> None:
        for name in self.coordinates:
            if (rate := f"{name}_dot") in self.parameters:
                advice = (
                    f"Give its momentum, {self.partners[name]}"
                    if self.momenta
                    else "Its derivative decides that"
                )
                raise InputError(
                    f"This system cannot start from the rate {quoted(rate)}. {advice}.", name=rate
                )

    def _check_coordinates(self) -> None:
        if not (count := len(self.coordinates) + len(self.spins)):
            raise InputError(
                '[system] needs coordinates. Add a line such as: coordinates = ["x", "theta"]'
            )
        if count > MOST_COORDINATES:
            counted = ", with three for each free body" * bool(self.spins)
            raise InputError(
                f"there are {count}{counted}, and the limit is {MOST_COORDINATES}.",
                key="coordinates",
            )
        for name in self.coordinates:
            if name.endswith("_dot") or name in (*self.quaternions, *self.spins):
                reason = (
                    "ends in _dot, which is how a rate is named"
                    if name.endswith("_dot")
                    else "is a free body's"
                )
                raise InputError(f"{quoted(name)} {reason}.", key="coordinates", name=name)
        for name in self.angles:
            if name not in self.coordinates:
                raise unknown("coordinate in angles", name, self.coordinates)
        if self.spins and self.form in ("hamiltonian", "derivatives"):
            raise InputError(
                f"A free body needs bodies or a lagrangian, not {self.form}.", name="free"
            )
        for key in set(_FORMS.get(self.form, ())) & set(self.table):
            whole = f"a {self.form} given outright is the whole of it."
            advice = {
                "potential": " Subtract the potential there."
                if self.form == "lagrangian"
                else " Add it there."
            }
            reason = "derivatives give the whole motion." if self.form == "derivatives" else whole
            reason = "they need bodies or a lagrangian." if key in _RESTRAINTS else reason
            raise InputError(reason + advice.get(key, f" Remove {key}."), key=key)

    def _check_use(self) -> None:
        shapes = [
            each
            for piece in (*self.pieces, *self.scenery)
            if piece.shape
            for each in piece.shape.formulas
        ]
        used = names_of(
            [
                *self.formulas,
                *self.columns.values(),
                *shapes,
                *(x for p in self.scenery for x in p.centre),
            ]
        )
        if self.form == "derivatives":
            for name in set(self.coordinates) - set(self.derivatives):
                raise InputError(
                    f"the coordinate {quoted(name)} needs one.", key="derivatives", name=name
                )
        elif self.hamiltonian:
            in_energy = names_of([self.hamiltonian])
            for name, rate, momentum in zip(
                self.coordinates, self.rates, self.momenta, strict=True
            ):
                if rate in in_energy or momentum not in in_energy:
                    fault = f"must be written in {quoted(momentum)}, the momentum of {name}"
                    raise InputError(
                        f"it {fault}{f', not in {rate}' * (rate in in_energy)}.", key="hamiltonian"
                    )
        else:
            self._check_inertia(
                used | names_of(x for piece in self.pieces for row in piece.frame.axes for x in row)
            )
        for name in set(self.parameters) - used - {"g"}:
            # A spare value is harmless, unless it was meant to be the start.
            if meant := get_close_matches(name.lower(), self.variables, 1, 0.8):
                raise InputError(
                    f"No formula uses the value {quoted(name)}. Did you mean '{meant[0]}'?",
                    name=name,
                )

    def _check_inertia(self, used: set[str]) -> None:
        if self.lagrangian is None and not self.bodies:
            raise InputError(
                "[system] needs a lagrangian, a hamiltonian, derivatives, or a [[system.bodies]] with a mass."
            )
        bodies = [] if self.lagrangian else self.bodies
        placed = names_of(
            [*(each for body in bodies for each in body.formulas), *self.constraints.values()]
        )
        moving = (
            {f"{name}_dot" for name in placed}
            | placed
            | names_of([self.lagrangian or self.potential])
        )
        for name, rate in zip(self.coordinates, self.rates, strict=True):
            if rate not in moving:
                fault = (
                    "has no kinetic energy, so the mass matrix is singular"
                    if name in used
                    else "is unused"
                )
                remedy = "a body's position, or give the body that it turns an inertia"
                remedy = f"the lagrangian, as {rate}" if self.lagrangian else remedy
                raise InputError(
                    f"The coordinate {quoted(name)} {fault}. Remove it, or use it in {remedy}.",
                    name=name,
                )
        for name in sorted(set(self.spins) - moving):
            remedy = (
                f"Use {name} in the lagrangian"
                if self.lagrangian
                else "Give it a shape or an inertia"
            )
            raise InputError(
                f"The free body {quoted(name[:-3])} has no inertia to turn with. {remedy}.",
                name=name[:-3],
            )

    def _check_work(self) -> None:
        inertial = (
            [self.lagrangian]
            if self.lagrangian
            else [each for body in self.bodies for each in body.centre]
        )
        restraints = [*self.constraints.values(), *(each.gap for each in self.contacts.values())]
        others, coordinates = (
            [*self.formulas, *self.columns.values()],
            [*self.coordinates, *self.quaternions],
        )
        deriving, solving = work_of(coordinates, inertial, others, restraints)
        self.work = deriving + solving
        if self.work > MOST_WORK and solving > deriving:
            fault = "it has too many constraints and contacts for so many coupled coordinates. Use fewer of either."
            raise InputError(f"{TOO_LONG}: {fault}")
        if self.work > MOST_WORK:
            raise InputError(
                f"{TOO_LONG}: its formulas are past the limit for so many coordinates. Shorten them."
            )
