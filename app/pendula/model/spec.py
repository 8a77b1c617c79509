"""A [system] table, read and checked.

Nothing is derived here, so it is quick enough to run while the user types. It ends with the checks
of form_checks.py. Those that need the formulas' values are in validation.py.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pendula.algebra.graph import Node, variable
from pendula.algebra.translate import translate
from pendula.cache.kept import call_by_disk
from pendula.errors import InputError, unknown, within
from pendula.model.accelerations import Accelerations
from pendula.model.connections import Connection, ConnectionReader
from pendula.model.constraints import read_constraints
from pendula.model.contacts.reader import ContactReader
from pendula.model.corners import check_face_count
from pendula.model.events import EventReader, formulas_of, set_by
from pendula.model.form_checks import check_form, checked_cost
from pendula.model.formulas import FormulaScope, names_of
from pendula.model.joints import Joint, stops_of
from pendula.model.loads import JointLoads, LoadReader
from pendula.model.names import CONSTRAINT_KEYS, SystemNames
from pendula.model.odes import read_odes
from pendula.model.pieces import Piece, PieceReader
from pendula.model.pushes import PushFinder
from pendula.model.repetition import written_out
from pendula.model.springs import read_springs
from pendula.model.strings import read_releases, read_strings
from pendula.model.system import multiplier, needs_contact_solver
from pendula.model.tables import (
    TomlTable,
    as_text,
    check_keys,
    check_not_taken,
    list_at,
    named_entries_at,
    names_at,
    table_at,
)
from pendula.model.units import read_units
from pendula.model.values import Flag, Values

MAX_NAMED_FORMULAS = 200  # in `define`, and again in `columns`
MAX_REPEATED_FORMULAS = 600  # the same, if one line may make many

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
        contacts: The contacts, with one for each face of a corner and each point of two shapes.
        coefficients: Those of each entry of the table `contacts`, as they were written.
        wheels: By contact, the balls and wheels that its slip was written for.
        contact_units: The SI units of those entries' columns, where they are sure.
        pushes: Where each of those acts, if that is known.
        events: The events, in the order in which they act.
        dependent: The start values that are solved for, to satisfy the constraints.
        columns: The user's own columns, and the named springs'. They may use `energy` and the force
            columns, by name.
        force_columns: lambda_NAME for each constraint and contact, with any friction_NAME and
            slip_NAME.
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

        finder = PushFinder(self, scope, pieces.points)
        self.constraints = read_constraints(table, scope, finder)
        contacts = ContactReader(self, scope, pieces, finder, self.constraints)
        self.coefficients = contacts.coefficients
        self.wheels = contacts.wheels
        self.contact_units = contacts.units
        stops = stops_of(self.joints, self.constraints, contacts.contacts)
        self.contacts = contacts.contacts | stops
        self.pushes = finder.pushes
        self._add_connections()
        self.dependent = self._read_dependent()
        self.joint_loads = self._read_loads(scope, pieces, finder.written, contacts)
        taken = {*scope.names, *self._new_names_at("columns")}
        self.joint_force_names = [name for name in self.joint_loads.units if name not in taken]

        stop_forces = {f"lambda_{name}": multiplier(name) for name in stops}
        tensions = {f"lambda_{string.name}": string.tension for string in self.strings}
        reactions = {f"lambda_{name}": multiplier(name) for name in self.constraints}
        force_columns = reactions | contacts.columns | stop_forces | tensions
        in_joints = {name: variable(name) for name in self.joint_force_names}
        events = EventReader(self, scope, self.constraints, force_columns | in_joints)
        self.events = read_releases(self.string_entries, events) + events.read_all()
        self._read_columns(scope, force_columns)
        self.units = read_units(self, scope, values)
        self._read_description()

        check_form(self)
        self.cost = checked_cost(self)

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
    def needs_contact_solver(self) -> bool:
        """Whether its contacts have friction or shapes, or are too many for formulas to solve."""
        return needs_contact_solver(self.contacts.values())

    @property
    def _turning_names(self) -> list[str]:
        """NAME_omega_x, _y and _z, for each named body with a mass that can turn."""
        turning = [body.name for body in self.bodies if body.frame.is_rotating]
        entries = [entry for entry in self.entries if entry.name in turning]
        return [name for entry in entries for name in entry.omega_names]

    @property
    def changing_parameters(self) -> list[str]:
        """The parameters that an event sets, and which are therefore part of the state."""
        return set_by(self.events, self.parameters)

    @cached_property
    def formulas(self) -> list[Node]:
        """All the formulas that decide the motion or place a body."""
        return [*self.piece_formulas, *self.force_formulas, *self.energies_and_constraints]

    @property
    def piece_formulas(self) -> list[Node]:
        """Those through which the bodies affect the motion."""
        return [formula for piece in self.pieces for formula in piece.formulas]

    @property
    def force_formulas(self) -> list[Node]:
        """The dissipation, the generalised forces and the derivatives."""
        return [self.dissipation, *self.forces.values(), *self.derivatives.values()]

    @property
    def energies_and_constraints(self) -> list[Node]:
        """The energies, the constraints, and the contacts' gaps, slips and coefficients."""
        energies = (self.potential, self.lagrangian, self.hamiltonian)
        formulas = [energy for energy in energies if energy is not None]
        formulas += self.constraints.values()
        for contact in self.contacts.values():
            formulas += [contact.gap, contact.restitution, *contact.slip, *(contact.friction or ())]
        return formulas

    @cached_property
    def used_names(self) -> set[str]:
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
        used = {"g", *self.used_names, *self.counts, *self.followers.leaders}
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
        self,
        scope: FormulaScope,
        pieces: PieceReader,
        constraints: Mapping[str, Node],
        contacts: ContactReader,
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
        for name, power in contacts.rubbing.items():
            loads.add_friction(self.contacts[name].corner or name, power)
        loads.add_placed(contacts.loads)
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
        if self.needs_contact_solver:
            given_by_bodies = scope.body_meanings
            for name in self._turning_names:
                if name in given_by_bodies and name not in texts:
                    self.columns[name] = self.parts[name]

    def _read_description(self) -> None:
        """Read the keys `about`, `subject` and `try`, which describe the system to its users."""
        self.about = as_text("about", self.table.get("about", ""))
        self.subject = as_text("subject", self.table.get("subject", SUBJECTS[0]))
        if self.subject not in SUBJECTS:
            with within("subject"):
                raise unknown("subject", self.subject, SUBJECTS)
        self.ideas = [as_text("try", idea) for idea in list_at(self.table, "try")]


def read_spec(table: TomlTable, values: Values) -> SystemSpec:
    """Read a [system] `table` with its `values`, or take what was read before from the cache."""
    spec: SystemSpec = call_by_disk(SystemSpec, table, values)
    return spec


def _named_formulas(scope: FormulaScope) -> dict[str, Node]:
    """Return what each name of `define`, and each that a body gives, stands for on the graph."""
    written = scope.definitions.written
    defined = {name: scope.resolved(translate(formula)) for name, formula in written.items()}
    return defined | scope.body_meanings
