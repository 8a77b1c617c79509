"""The constraints and contacts of a [system] table."""

import re
from collections.abc import Iterable, Mapping

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, total, variable, walk
from pendula.algebra.translate import translate
from pendula.errors import InputError, within
from pendula.model.corners import FACE, check_face_count, faces_of, has_crease, with_creases_rounded
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.frames import Vector
from pendula.model.names import SystemNames
from pendula.model.system import Contact, Push, multiplier
from pendula.model.tables import TomlTable, check_keys, check_not_taken, named_entries_at

MAX_CONSTRAINTS = 48
MAX_CONTACTS = 16
# Text such as a = b. It must be caught before it is parsed, which might drop the left side.
_EQUATION = re.compile(r"[^<>]*=[^<>]*")
_STEP_OPERATIONS = ("less", "equal", "sign", "floor")  # they hide their operands from a gradient


class ConstraintReader:
    """Reads a system's tables `constraints` and `contacts`.

    Args:
        system: The system's names, with its table.
        scope: Reads the formulas. All the bodies must have been read.
        points: The position in the world of each named point.

    Attributes:
        constraints: Each formula that stays zero, by name.
        contacts: Each contact, by name. One with corners is there as its several faces.
        written: Each constraint and gap, with names such as tip_x still in it.
        pushes: Where each of those acts, if it is written in named points alone.
        force_columns: lambda_NAME, for the multiplier of each constraint and each whole contact.
    """

    def __init__(
        self, system: SystemNames, scope: FormulaScope, points: Mapping[str, Vector]
    ) -> None:
        self._scope = scope
        self._points = points
        self._velocities = system.velocities
        self._variables = {*system.configuration, *system.velocities}
        self.constraints: dict[str, Node] = {}
        self.contacts: dict[str, Contact] = {}
        self.written: dict[str, Node] = {}
        self.pushes: dict[str, list[Push]] = {}
        self.force_columns: dict[str, Node] = {}

        constraints = named_entries_at(system.table, "constraints", MAX_CONSTRAINTS)
        contacts = named_entries_at(system.table, "contacts", MAX_CONTACTS)
        with within("constraints"):
            for name, text in constraints.items():
                self.constraints[name] = self._read_constraint(name, text)
                self.force_columns[f"lambda_{name}"] = multiplier(name)
        with within("contacts"):
            check_not_taken(contacts, constraints, "is the name of a constraint already.")
            for name, given in contacts.items():
                with within(name):
                    faces = self._read_contact(name, given)
                self.contacts |= faces
                self.force_columns[f"lambda_{name}"] = total(map(multiplier, faces))
            check_face_count(len(self.contacts))

    def _read_constraint(self, name: str, text: object) -> Node:
        """Read the formula that stays zero, with any corners of abs, min and max rounded off.

        It is refused if it is an equation or a condition, or is not linear in the rates.
        """
        if _EQUATION.fullmatch(str(text)):
            raise InputError("write it as one formula that stays zero: a - b, not a = b.", key=name)
        written = self._scope.parse(name, text)
        to_graph = with_creases_rounded if has_crease(written) else translate
        with within(name):
            formula = self._resolve_and_locate(name, to_graph(written))
            if self._has_zero_gradient(formula):
                raise InputError(
                    "it must be a formula that stays zero. "
                    "For a >= b, give `contacts` the gap a - b."
                )
            self._check_linear_in_rates(formula)
        return formula

    def _check_linear_in_rates(self, constraint: Node) -> None:
        """Refuse a rate that is in a rate's coefficient, or that decides a step or a choice."""
        must_be_rate_free = _gradient_by(constraint, self._velocities)
        for part in walk([constraint]):
            if part.op in _STEP_OPERATIONS:
                must_be_rate_free += part.args
        reason = "it must be linear in the rates, and is not in {}."
        refuse_names(must_be_rate_free, self._velocities, reason)

    def _read_contact(self, name: str, given: object) -> dict[str, Contact]:
        """Read a gap, or a table with one, into a contact for each of its faces.

        A gap is a formula that stays at or above zero. Its faces are the smooth formulas of which
        it is the minimum: min(z, 1 - x) has a floor and a wall. They are returned by name.
        """
        table: TomlTable = given if isinstance(given, Mapping) else {"gap": given}
        if "friction" in table:
            raise InputError(
                "a contact has none. Rolling can be written as a constraint.", key="friction"
            )
        check_keys(table, ("gap", "restitution"))
        if "gap" not in table:
            raise InputError('it needs a gap, as in { gap = "z - r", restitution = 0.5 }.')
        gaps = self._read_gaps(name, table["gap"])
        restitution = self._scope.read("restitution", table.get("restitution", 0))
        corner = name if len(gaps) > 1 else ""
        return {face: Contact(gap, restitution, corner) for face, gap in gaps.items()}

    def _read_gaps(self, name: str, text: object) -> dict[str, Node]:
        """Read a contact's gap as its smooth faces, by name. A single face keeps the name given.

        The gap is the minimum of its faces, as min(z, 1 - x) is of a floor and a wall.
        """
        all_faces = faces_of(self._scope.parse("gap", text))
        # A face that cannot move is never met, as 1 in min(z, 1).
        faces = [face for face in all_faces if self._moves(face)]
        if not faces:
            faces = all_faces[:1]  # to be refused below
        if len(faces) == 1:
            named_faces = {name: faces[0]}
        else:
            named_faces = {f"{name}{FACE}{i}": face for i, face in enumerate(faces, 1)}

        gaps = {key: self._resolve_and_locate(key, face) for key, face in named_faces.items()}
        if any(map(self._has_zero_gradient, gaps.values())) or _EQUATION.fullmatch(str(text)):
            raise InputError(
                "write it as one formula that stays at or above zero: a - b, not a > b.", key="gap"
            )
        refuse_names(gaps.values(), self._velocities, "it cannot depend on the rate {}.", "gap")
        return gaps

    def _moves(self, written: Node) -> bool:
        """Say whether a formula depends on the state, directly or through a body's names."""
        return not self._variables.isdisjoint(names_of([self._scope.resolved(written)]))

    def _has_zero_gradient(self, formula: Node) -> bool:
        """Say whether it could exert no force, as is so for a condition such as a > b."""
        return all(entry is ZERO for entry in _gradient_by(formula, self._variables))

    def _resolve_and_locate(self, name: str, written: Node) -> Node:
        """Resolve the bodies' names in a constraint or a gap, and record where it pushes.

        `written` may still have names such as tip_x. The result has their formulas in their place.
        If it acts only at named points, each point and its force per unit multiplier are kept in
        `pushes`, under `name`.
        """
        if not self._moves(written):
            raise InputError("it does not depend on any coordinate or rate.")
        self.written[name] = written
        formula = self._scope.resolved(written)
        is_on_velocities = not names_of([formula]).isdisjoint(self._velocities)
        pushes = self._pushes_of(written, is_on_velocities)
        if pushes is not None:
            self.pushes[name] = pushes
        return formula

    def _pushes_of(self, written: Node, is_on_velocities: bool) -> list[Push] | None:
        """Find a constraint's force at each named point, or None if it also acts in another way.

        The direction is its gradient by that point's position, or by its velocity if the constraint
        is on velocities.

        `written` is the constraint with the points' names, such as tip_x, still in it.
        """
        suffix = "_dot" if is_on_velocities else ""
        components = {}
        for point in self._points:
            components[point] = [f"{point}_{axis}{suffix}" for axis in "xyz"]

        # If any other name leads to what is constrained, some force acts elsewhere than at points.
        other_names = names_of([written]).difference(*components.values())
        reached = names_of(self._scope.resolved(variable(name)) for name in other_names)
        constrained = self._velocities if is_on_velocities else self._variables
        if not reached.isdisjoint(constrained):
            return None

        pushes = []
        for point, names in components.items():
            direction = [self._scope.resolved(entry) for entry in _gradient_by(written, names)]
            if any(entry is not ZERO for entry in direction):
                pushes.append(Push(self._points[point], direction))
        return pushes


def _gradient_by(formula: Node, names: Iterable[str]) -> list[Node]:
    return gradient(formula, [variable(name) for name in names])
