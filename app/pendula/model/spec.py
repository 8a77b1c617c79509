"""A [system] table, read and checked.

Nothing is derived here, so it is quick enough to run while the user types. The checks here are of
the formulas' form. Those that need their values are in validation.py.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from pendula.algebra.graph import Node, split_sign, variable, walk
from pendula.algebra.translate import translate
from pendula.cache.kept import call_by_disk
from pendula.errors import InputError, quoted, unknown, within
from pendula.model.accelerations import Accelerations
from pendula.model.connections import Connection, ConnectionReader
from pendula.model.constraints import ConstraintReader
from pendula.model.corners import check_face_count
from pendula.model.cost import MAX_COST, estimate_cost
from pendula.model.events import EventReader, formulas_of, set_by
from pendula.model.formulas import TOO_LONG, FormulaScope, names_of, refuse_names
from pendula.model.joints import Joint, stops_of
from pendula.model.lengths import length_names, squared_parts
from pendula.model.loads import JointLoads, LoadReader
from pendula.model.names import CONSTRAINT_KEYS, SystemNames
from pendula.model.odes import read_odes
from pendula.model.pieces import Piece, PieceReader
from pendula.model.repetition import written_out
from pendula.model.springs import read_springs
from pendula.model.strings import read_releases, read_strings
from pendula.model.system import multiplier
from pendula.model.tables import (
    TomlTable,
    as_name,
    as_text,
    check_keys,
    check_not_taken,
    list_at,
    named_entries_at,
    names_at,
    table_at,
)
from pendula.model.values import Flag, Values

MAX_NAMED_FORMULAS = 200  # in `define`, and again in `columns`
MAX_REPEATED_FORMULAS = 600  # the same, if one line may make many
_MISSPELLING_LIKENESS = 0.8  # an unused value's name that is so like a variable's was meant for it

SUBJECTS = (
    "Pendulums",
    "Oscillators",
    "Rigid bodies",
    "Linkages",
    "Constraints and contacts",
    "Control",
    "Orbits and chaos",
)

SYSTEM_KEYS = (
    "coordinates",
    "angles",
    "bodies",
    "scenery",
    "springs",
    "strings",
    "events",
    "gravity",
    "lagrangian",
    "potential",
    "hamiltonian",
    "momenta",
    "derivatives",
    "equations",
    "dissipation",
    "forces",
    "inputs",
    *CONSTRAINT_KEYS,
    "define",
    "columns",
    "units",
    "about",
    "try",
    "subject",
)


class SystemSpec(SystemNames):
    """A [system] table with its formulas on the graph. It also has all that SystemNames has.

    Two are equal if their tables are, whatever their values.

    Args:
        table: The [system] table.
        values: The [values] table, not yet checked.

    Attributes:
        written: The [system] table as it was written. In `table`, its repetition is written out.
        repetition: Its counts, and its values that are given for many names at once.
        pieces: Everything under `bodies`, with or without mass.
        scenery: Everything under `scenery`.
        springs: The springs, which are in `potential` and `dissipation` too.
        strings: The strings, which are in `contacts` and `pushes` too.
        attitudes: The variables of each body that turns freely.
        rotation_angles: The angle of each of the pieces' rotations.
        parts: What each name of `define`, and each that a body gives, stands for.
        lagrangian: The Lagrangian, if it is given outright.
        hamiltonian: The Hamiltonian, if it is given outright.
        potential: The potential energy besides that of weight.
        written_potential: The part of that which is under the key `potential`, and not a spring's.
        dissipation: Rayleigh's dissipation function.
        forces: The generalised force on each coordinate or spin that has one.
        derivatives: Each coordinate's highest time derivative, in a system of ODEs.
        odes: The `equations` that were solved for those, or None.
        gravity: Whether the bodies have weight from the value g.
        constraints: The formulas that stay zero.
        contacts: The contacts, with one for each face of a corner.
        pushes: Where each of those acts, if that is known.
        events: The events, in the order in which they act.
        dependent: The start values that are solved for, to satisfy the constraints.
        columns: The user's own columns, and the named springs'. They may use `energy` and the force
            columns, by name.
        force_columns: The multiplier of each constraint and contact, as lambda_NAME.
        joint_loads: What the joints' forces are found from.
        joint_force_names: The names of those forces, such as a_force_x, that the user left free.
        units: The units that were given or could be guessed, by name.
        about: Its description.
        subject: The one of SUBJECTS that it is listed under.
        ideas: Things to try with it.
        cost: The estimated cost of deriving it. See cost.py.
    """

    def __init__(self, table: TomlTable, values: Values) -> None:
        check_keys(table, SYSTEM_KEYS, "key of [system]")
        self.written = table
        with written_out(table, values) as plain:
            self.repetition = plain.repetition
            self._read(plain.table, plain.values)
            plain.check_indices_are_not([*self.variables, *self.parts])

    def _read(self, table: TomlTable, values: Values) -> None:
        """Go through the stages, with tables that hold no repetition."""
        super().__init__(table, values, self.repetition.counts)
        scope = FormulaScope(self, self._new_names_at("define"), self.repetition.is_used)
        # These come before the bodies, whose velocities need the rates that they give.
        self.odes = read_odes(self, scope) if self.form == "equations" else None

        pieces = PieceReader(self, scope)
        self.pieces = pieces.bodies
        self.scenery = pieces.scenery
        self.attitudes = pieces.attitudes
        self.rotation_angles = pieces.rotation_angles
        connections = ConnectionReader(self, scope, pieces)
        self.springs = read_springs(connections)
        self.strings = read_strings(connections)
        self.parts = _named_formulas(scope)

        self._read_motion(scope)
        self.gravity = self._read_gravity()

        constraints = ConstraintReader(self, scope, pieces.points)
        self.constraints = constraints.constraints
        stops = stops_of(self.joints, constraints.constraints, constraints.contacts)
        self.contacts = constraints.contacts | stops
        self.pushes = constraints.pushes
        self._add_connections()
        self.dependent = self._read_dependent()
        self.joint_loads = self._read_loads(scope, pieces, constraints.written)
        taken = {*scope.names, *self._new_names_at("columns")}
        self.joint_force_names = [name for name in self.joint_loads.units if name not in taken]

        stop_forces = {f"lambda_{name}": multiplier(name) for name in stops}
        tensions = {f"lambda_{string.name}": string.tension for string in self.strings}
        force_columns = constraints.force_columns | stop_forces | tensions
        in_joints = {name: variable(name) for name in self.joint_force_names}
        events = EventReader(self, scope, self.constraints, force_columns | in_joints)
        self.events = read_releases(self.string_entries, events) + events.read_all()
        self._read_columns(scope, force_columns)
        self.units = self._read_units(scope, values)
        self._read_description()

        self._check_inputs()
        self._check_motion_is_determined()
        self._check_unused_values()
        self.cost = self._checked_cost()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SystemSpec) and self.table == other.table

    def __hash__(self) -> int:
        return hash(tuple(self.coordinates))

    @property
    def bodies(self) -> list[Piece]:
        """The pieces that have a mass or an inertia."""
        return [piece for piece in self.pieces if piece.is_massive]

    @property
    def declared_lengths(self) -> list[str]:
        """The coordinates of the sliders, and those that say where a loose body is."""
        return [name for entry in self.entries for name in entry.freedom.lengths]

    @property
    def joints(self) -> list[Joint]:
        """The hinges and the sliders."""
        return [joint for piece in self.pieces for joint in piece.joints]

    @property
    def connections(self) -> list[Connection]:
        """The springs, and then the strings."""
        return [*self.springs, *self.strings]

    @property
    def changing_parameters(self) -> list[str]:
        """The parameters that an event sets, and which are therefore part of the state."""
        return set_by(self.events, self.parameters)

    @cached_property
    def formulas(self) -> list[Node]:
        """All the formulas that decide the motion or place a body."""
        return [*self._piece_formulas, *self._force_formulas, *self._energies_and_constraints]

    @property
    def _piece_formulas(self) -> list[Node]:
        return [formula for piece in self.pieces for formula in piece.formulas]

    @property
    def _force_formulas(self) -> list[Node]:
        return [self.dissipation, *self.forces.values(), *self.derivatives.values()]

    @property
    def _energies_and_constraints(self) -> list[Node]:
        energies = (self.potential, self.lagrangian, self.hamiltonian)
        formulas = [energy for energy in energies if energy is not None]
        formulas += self.constraints.values()
        for contact in self.contacts.values():
            formulas += [contact.gap, contact.restitution]
        return formulas

    @cached_property
    def _used_names(self) -> set[str]:
        """The names in the motion, the columns, the shapes and the scenery's positions."""
        formulas = [*self.formulas, *self.columns.values(), *formulas_of(self.events)]
        for piece in (*self.pieces, *self.scenery):
            formulas += piece.centre
            if piece.shape is not None:
                formulas += piece.shape.formulas
        return names_of(formulas)

    @cached_property
    def unused_values(self) -> list[str]:
        """The parameters that are in no formula, and that no value follows."""
        used = {"g", *self._used_names, *self.counts, *self.followers.leaders}
        return [name for name in self.parameters if name not in used]

    # Reading

    def _new_names_at(self, key: str) -> dict[str, Any]:
        """Return the table under `key`, in which the user gives new names to formulas."""
        limit = MAX_REPEATED_FORMULAS if self.repetition.is_used else MAX_NAMED_FORMULAS
        given = named_entries_at(self.table, key, limit)
        taken = {*self.variables, *self.rates, *self.parameters}
        check_not_taken(given, taken, "is the name of a value already. Choose another.", key)
        return given

    def _read_motion(self, scope: FormulaScope) -> None:
        """Read the energies, the forces and the derivatives."""
        table = self.table
        self.lagrangian: Node | None = None
        if "lagrangian" in table:
            self.lagrangian = scope.read("lagrangian", table["lagrangian"])
        self.hamiltonian: Node | None = None
        if "hamiltonian" in table:
            self.hamiltonian = scope.read("hamiltonian", table["hamiltonian"])
        self._unresolved: dict[str, Node] = {}
        self.written_potential = self._read_energy(scope, "potential")
        self.potential = self.written_potential
        self.dissipation = self._read_energy(scope, "dissipation")
        forces = table_at(table, "forces", [*self.coordinates, *self.spins])
        self.forces = {name: scope.read(f"force on {name}", text) for name, text in forces.items()}
        derivatives = table_at(table, "derivatives", self.coordinates)
        self.derivatives = {
            name: scope.read(f"derivative of {name}", text) for name, text in derivatives.items()
        }
        if self.odes:
            self.derivatives = self.odes.derivatives

    def _read_energy(self, scope: FormulaScope, key: str) -> Node:
        """Read the potential or the dissipation, and keep it with the names of its points too."""
        formula = scope.parse(key, self.table.get(key, 0))
        with within(key):
            self._unresolved[key] = translate(formula)
            return scope.resolved(self._unresolved[key])

    def _read_loads(
        self, scope: FormulaScope, pieces: PieceReader, constraints: Mapping[str, Node]
    ) -> JointLoads:
        """Gather what the joints' forces need. `constraints` has those and the gaps, as written."""
        if not self.joints:
            return JointLoads()
        if self.form != "bodies":
            reason = "the bodies are only drawn"
            return JointLoads(unknown={joint.coordinate: reason for joint in self.joints})
        loads = LoadReader(self, scope, pieces)
        loads.add_potential(self._unresolved["potential"])
        loads.add_dissipation(self._unresolved["dissipation"])
        loads.add_forces(self.forces)
        for name, formula in constraints.items():
            loads.add_constraint(name, formula)
        for spring in self.springs:
            loads.add_connection(spring, spring.tension, [spring.length, spring.stiffness])
        for string in self.strings:
            loads.add_connection(string, string.tension, [string.length])
            for stop in string.stops:
                loads.add_connection(stop, multiplier(stop.name), [])
        return loads.result()

    def _add_connections(self) -> None:
        """Add the springs to the potential and the dissipation, and the strings to the contacts."""
        for spring in self.springs:
            self.potential += spring.potential
            self.dissipation += spring.dissipation
        for string in self.strings:
            with within(string.title):
                fault = "is the name of a constraint or a contact already."
                check_not_taken([string.name], [*self.constraints, *self.contacts], fault, "name")
                self.contacts |= string.contacts
                check_face_count(len(self.contacts))
            self.pushes |= string.pushes

    def _read_gravity(self) -> bool:
        """Say whether the bodies have weight. By default they have if there is a value g."""
        if "gravity" not in self.table:
            return "g" in self.parameters
        gravity = bool(Flag("gravity", True, "").read(self.table["gravity"]))
        if gravity and "g" not in self.parameters:
            raise InputError("it needs a value g. Add g = 9.81 to [values].", key="gravity")
        return gravity

    def _read_dependent(self) -> list[str]:
        """Read the key `dependent`, and add the rate of each coordinate that it names.

        Those are the start values that are solved for, to satisfy the constraints.
        """
        names = names_at(self.table, "dependent")
        check_keys(names, self.variables, "start value in dependent")
        if names and not self.constraints and not self.contacts:
            raise InputError(
                "only a constraint or a contact can fix a start value.", key="dependent"
            )
        return names + [self.partners[name] for name in names if name in self.partners]

    def _read_columns(self, scope: FormulaScope, force_columns: Mapping[str, Node]) -> None:
        """Read the user's columns, and keep each force column whose name the user has not taken.

        A force column, lambda_NAME, is the Lagrange multiplier of a constraint or a contact. The
        user's columns may use those, the joints' forces, accelerations, and `energy` unless the
        system is of ODEs.
        """
        texts = self._new_names_at("columns")
        taken = {*scope.names, *texts}
        self.force_columns = {
            name: force for name, force in force_columns.items() if name not in taken
        }
        accelerations = Accelerations(self, scope)
        refusals = self.joint_loads.refusals
        unknown_forces = [name for name in refusals if name not in taken]
        other_columns = [*self.force_columns, *accelerations.names]
        other_columns += [*self.joint_force_names, *unknown_forces]
        if self.is_mechanical:
            other_columns.insert(0, "energy")
        with within("columns"):
            self.columns = {
                name: accelerations.resolved(scope.read(name, text, other_columns))
                for name, text in texts.items()
            }
            for name, formula in self.columns.items():
                if used := names_of([formula]).intersection(unknown_forces):
                    raise InputError(refusals[min(used)], key=name, name=min(used))
        for name in self.joint_loads.columns:
            if name in self.joint_force_names:
                self.columns[name] = variable(name)
        for spring in self.springs:
            for name in spring.columns:
                if name in self.parts and name not in texts:  # or else a value has taken the name
                    self.columns[name] = self.parts[name]

    def _read_units(self, scope: FormulaScope, values: Values) -> dict[str, str]:
        """Read the table `units`, on top of "rad" for likely angles and "m" for sure lengths."""
        units = dict.fromkeys(self._guessed_angles(values), "rad")
        known = [*scope.names, *self.columns, *self.force_columns, *self.joint_force_names]
        for name, unit in table_at(self.table, "units", known).items():
            units[name] = as_text("units", unit)

        angles = [*self.angles, *(name for name, unit in units.items() if unit == "rad")]
        lengths = self._sure_lengths(angles)
        # One length in feet, or g in them, shows that the system is not in metres.
        is_in_metres = all(units.get(name, "m") == "m" for name in lengths)
        if is_in_metres and units.get("g", "m/s²").startswith("m/"):
            for connection in self.connections:
                units = connection.units | units
            return dict.fromkeys(lengths, "m") | self._joint_units() | units
        return units

    def _joint_units(self) -> dict[str, str]:
        """Give the SI units of the joints' forces, and of those of their stops."""
        known = self.joint_loads.units
        units = {name: known[name] for name in self.joint_force_names}
        for joint in self.joints:
            unit = "N" if joint.kind == "slider" else "N·m"
            units |= {f"lambda_{name}": unit for name in joint.stops}
        return units

    def _sure_lengths(self, angles: list[str]) -> list[str]:
        """Find the coordinates and parameters that are lengths, from how they place the masses.

        What is only drawn proves nothing, since any quantity may be shown as a distance. In every
        form but "bodies", that goes for the bodies too.
        """
        if self.form != "bodies":
            return self.declared_lengths
        lengths = [variable(name) for name in self.declared_lengths]
        lengths += [connection.length for connection in self.connections]
        for body in self.bodies:
            lengths += body.centre
            if body.shape and body.frame.is_rotating:  # its size then gives its inertia
                lengths += body.shape.size
        gaps = [contact.gap for contact in self.contacts.values()]
        balanced = [*self.constraints.values(), *gaps, *squared_parts(self.potential)]
        found = length_names(lengths, balanced, self.formulas, angles)
        found -= {"g", *(body.mass.name for body in self.bodies)}
        return [name for name in (*self.coordinates, *self.parameters) if name in found]

    def _guessed_angles(self, values: Values) -> list[str]:
        """Find the parameters that a sine or cosine is taken of, and what is given in degrees.

        `values` are as the user wrote them, such as "30deg". Those alone would not do, since a
        saved file has its values in radians.
        """
        trig_operands = {part.args[0] for part in walk(self.formulas) if part.op in ("sin", "cos")}
        for joint in self.joints:
            if joint.kind == "hinge":
                trig_operands |= {split_sign(limit)[1] for limit in joint.limits}
        angles = [name for name in self.parameters if variable(name) in trig_operands]
        for key, value in values.items():
            name = as_name(key)
            is_in_degrees = str(value).rstrip().endswith(("deg", "°"))
            if is_in_degrees and (name in self.parameters or name in self.coordinates):
                angles.append(name)
        return angles

    def _read_description(self) -> None:
        """Read the keys `about`, `subject` and `try`, which describe the system to its users."""
        self.about = as_text("about", self.table.get("about", ""))
        self.subject = as_text("subject", self.table.get("subject", SUBJECTS[0]))
        if self.subject not in SUBJECTS:
            with within("subject"):
                raise unknown("subject", self.subject, SUBJECTS)
        self.ideas = [as_text("try", idea) for idea in list_at(self.table, "try")]

    # Checking

    def _check_inputs(self) -> None:
        """Check that each input is used, and only in forces, since it jumps at every sample."""
        if not self.inputs:
            return
        key = "forces" if self.is_mechanical else self.form
        placing = self._piece_formulas
        if self.odes:  # a body's spin may then be an input, as a robot's is
            placing = [x for piece in self.pieces for x in piece.centre]
        refuse_names(
            [*placing, *self._energies_and_constraints],
            self.inputs,
            f"{{}} can act only through {key}, not an energy, a body or a constraint.",
            "inputs",
        )
        unused = set(self.inputs) - names_of(self._force_formulas)
        if unused:
            name = min(unused)
            first_variable = [*self.coordinates, *self.spins][0]
            example = f'{key} = {{ {first_variable} = "{name}" }}'
            if self.odes:
                example = f"{self.odes.unknowns[0]} = {name}"
            raise InputError(
                f"{quoted(name)} does nothing. Use it, as in {example}.", key="inputs", name=name
            )

    def _check_motion_is_determined(self) -> None:
        """Check that every variable will have an equation of motion."""
        if not self.is_mechanical:
            for name in self.coordinates:
                if name not in self.derivatives:
                    message = f"the coordinate {quoted(name)} needs one."
                    raise InputError(message, key="derivatives", name=name)
        elif self.hamiltonian is not None:
            self._check_hamiltonian(self.hamiltonian)
        else:
            self._check_kinetic_energy()

    def _check_hamiltonian(self, hamiltonian: Node) -> None:
        """Check that it is written in each momentum, and in no rate."""
        used = names_of([hamiltonian])
        for name, rate, momentum in zip(self.coordinates, self.rates, self.momenta, strict=True):
            requirement = f"it must be written in {quoted(momentum)}, the momentum of {name}"
            if rate in used:
                raise InputError(f"{requirement}, not in {rate}.", key="hamiltonian")
            if momentum not in used:
                raise InputError(f"{requirement}.", key="hamiltonian")

    def _check_kinetic_energy(self) -> None:
        """Check that each rate and each spin is in the Lagrangian or in a constraint."""
        if self.lagrangian is None and not self.bodies:
            raise InputError(
                "[system] needs a lagrangian, a hamiltonian, derivatives, equations, "
                "or a [[system.bodies]] with a mass."
            )
        present = self._names_in_equations()
        for name, rate in zip(self.coordinates, self.rates, strict=True):
            if rate not in present:
                for joint in self.joints:
                    if joint.coordinate == name and self.lagrangian is None:
                        joint.refuse_as_massless()
                raise self._massless_coordinate(name)
        missing_spins = set(self.spins) - present
        if missing_spins:
            raise self._massless_spin(min(missing_spins))

    def _names_in_equations(self) -> set[str]:
        """Return the names, with those of rates, that the Lagrangian and the constraints have.

        The bodies' formulas and the constraints get differentiated in time, so each name in them
        brings in its rate, NAME_dot.
        """
        differentiated = list(self.constraints.values())
        if self.lagrangian is None:
            for body in self.bodies:
                differentiated += body.formulas
            energy = self.potential
        else:
            energy = self.lagrangian
        names = names_of(differentiated)
        return names | {f"{name}_dot" for name in names} | names_of([energy])

    def _massless_coordinate(self, name: str) -> InputError:
        """Make the error for a coordinate that has no kinetic energy."""
        orientations = [row for piece in self.pieces for row in piece.frame.axes]
        turns_a_piece = any(name in names_of(row) for row in orientations)
        if name in self._used_names or turns_a_piece:
            fault = "has no kinetic energy, so the mass matrix is singular"
        else:
            fault = "is unused"
        if self.lagrangian is None:
            remedy = "a body's position, or give the body that it turns an inertia"
        else:
            remedy = f"the lagrangian, as {name}_dot"
        return InputError(
            f"The coordinate {quoted(name)} {fault}. Remove it, or use it in {remedy}.", name=name
        )

    def _massless_spin(self, spin: str) -> InputError:
        """Make the error for a free body's spin, such as top_wx, that has no kinetic energy."""
        body, _, _ = spin.rpartition("_")
        if self.lagrangian is None:
            remedy = "Give it a shape or an inertia"
        else:
            remedy = f"Use {spin} in the lagrangian"
        return InputError(
            f"The free body {quoted(body)} has no inertia to turn with. {remedy}.", name=body
        )

    def _check_unused_values(self) -> None:
        """Refuse an unused value that seems a misspelt start value. Any other is harmless.

        If the start is given too, it may have followed that one.
        """
        turning_starts = {
            name: entry.title
            for entry in self.entries
            if entry.freedom.is_loose_point
            for name in (f"{entry.name}_angle", f"{entry.name}_angle_dot", *entry.spin_names)
        }
        for name in self.unused_values:
            if name in turning_starts:
                raise InputError(
                    f"{turning_starts[name]} has no inertia, so it does not turn, and "
                    f"{quoted(name)} does nothing. Give it a shape or an inertia.",
                    name=name,
                )
            spelling = re.sub(r"_v([xyz])$", r"_\1_dot", name.lower())  # ball_vz is a rate
            meant = get_close_matches(spelling, self.variables, 1, _MISSPELLING_LIKENESS)
            if meant and meant[0] not in self.values:
                raise InputError(
                    f"No formula uses the value {quoted(name)}. Did you mean '{meant[0]}'?",
                    name=name,
                )

    def _checked_cost(self) -> int:
        """Return the estimated cost of deriving the system, or refuse it if that is too high."""
        # The inertial formulas give the mass matrix, and so need second derivatives.
        if self.lagrangian is None:
            inertial = [component for body in self.bodies for component in body.centre]
        else:
            inertial = [self.lagrangian]
        gaps = [contact.gap for contact in self.contacts.values()]
        cost = estimate_cost(
            self.configuration,
            inertial,
            others=[*self.formulas, *self.columns.values(), *formulas_of(self.events)],
            constraints=[*self.constraints.values(), *gaps],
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


def read_spec(table: TomlTable, values: Values) -> SystemSpec:
    """Read a [system] `table` with its `values`, or take what was read before from the cache."""
    spec: SystemSpec = call_by_disk(SystemSpec, table, values)
    return spec


def _named_formulas(scope: FormulaScope) -> dict[str, Node]:
    """Return what each name of `define`, and each that a body gives, stands for on the graph."""
    written = scope.definitions.written
    defined = {name: scope.resolved(translate(formula)) for name, formula in written.items()}
    return defined | scope.body_meanings
