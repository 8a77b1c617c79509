"""Reading the table `contacts`."""

from collections.abc import Collection, Mapping, Sequence

from pendula.algebra.graph import ONE, Node, dot, total
from pendula.errors import InputError, quoted, within
from pendula.model.contacts.coefficients import Coefficients, read_coefficients
from pendula.model.contacts.columns import fastest_slip, friction_vector, whole_friction
from pendula.model.contacts.gaps import read_faces, read_slip
from pendula.model.contacts.pairs import PairReader
from pendula.model.contacts.surfaces import Surface, SurfaceFinder
from pendula.model.contacts.wheels import Wheel
from pendula.model.corners import MAX_POINTS, point_names
from pendula.model.formulas import FormulaScope
from pendula.model.loads import Load
from pendula.model.names import SystemNames
from pendula.model.pieces import Piece, PieceReader
from pendula.model.pushes import PushFinder
from pendula.model.system import Contact, friction_force, multiplier
from pendula.model.tables import (
    TomlTable,
    WrongCount,
    check_not_taken,
    check_part_keys,
    named_entries_at,
)

_PLACING_KEYS = ("between", "among", "gap")  # a contact has just one of these
CONTACT_KEYS = (*_PLACING_KEYS, "slip", "friction", "restitution", "tangential_restitution")
_FRICTION_ADVICE = "Write friction = 0.3, or friction = { static = 0.5, kinetic = 0.3 }."
_FRICTION_WORDS = ("mu", "mu_s", "mu_k", "mus", "muk", "μ", "static", "kinetic", "rough")
_ADVICE_ON_KEYS = dict.fromkeys(_FRICTION_WORDS, _FRICTION_ADVICE)
_ADVICE_ON_KEYS["e"] = "Write restitution = 0.5."


class ContactReader:
    """Reads a system's table `contacts`.

    Args:
        system: The system's names, with its table.
        scope: Reads the formulas.
        pieces: The bodies and the scenery.
        finder: Records where each written gap pushes.
        taken: The names of the constraints.

    Attributes:
        contacts: Each point of each contact, by name.
        coefficients: Those of each whole contact, as they were written.
        wheels: By contact, the balls and wheels that its slip was written for.
        columns: lambda_NAME for each whole contact, and friction_NAME and slip_NAME if it has a
            slip.
        units: The SI units of those columns, where the force is sure to be the true one.
        loads: The forces of the points whose sites and pieces are known, but for those of written
            gaps' multipliers.
        rubbing: For the friction of each other point, its power in the slip as it was written.
    """

    def __init__(
        self,
        system: SystemNames,
        scope: FormulaScope,
        pieces: PieceReader,
        finder: PushFinder,
        taken: Collection[str],
    ) -> None:
        self._system = system
        self._scope = scope
        self._owners = pieces.owners
        self._finder = finder
        self._pairs = PairReader(system, pieces)
        self._surfaces = SurfaceFinder(system, scope, pieces, finder)
        self._counts: dict[str, int] = {}  # of each contact's points
        self._scales: dict[str, Node] = {}  # the normal force of a point, for a multiplier of 1
        self.contacts: dict[str, Contact] = {}
        self.coefficients: dict[str, Coefficients] = {}
        self.wheels: dict[str, list[Wheel]] = {}
        self.columns: dict[str, Node] = {}
        self.units: dict[str, str] = {}
        self.loads: list[Load] = []
        self.rubbing: dict[str, Node] = {}

        entries = named_entries_at(system.table, "contacts", MAX_POINTS)
        with within("contacts"):
            check_not_taken(entries, taken, "is the name of a constraint already.")
            for name, given in entries.items():
                with within(name):
                    self._read(name, given if isinstance(given, Mapping) else {"gap": given})
            self._check_count()

    def _read(self, name: str, table: TomlTable) -> None:
        """Read one contact into its points and its columns."""
        _check_keys(table)
        coefficients = read_coefficients(name, table, self._scope)
        self.coefficients[name] = coefficients
        if "gap" in table:
            points = self._read_gap(name, table, coefficients)
        else:
            points = self._read_pairs(name, table, coefficients)
        if len(points) > 1:
            points = {key: point._replace(corner=name) for key, point in points.items()}
        self.contacts |= points

        forces = [self._scales.get(key, ONE) * multiplier(key) for key in points]
        self.columns[f"lambda_{name}"] = total(forces)
        if table.keys() - {"gap", "restitution"}:
            self.columns[f"friction_{name}"] = whole_friction(points)
            self.columns[f"slip_{name}"] = fastest_slip(points)
            self.units |= {f"friction_{name}": "N", f"slip_{name}": "m/s"}
        if "gap" not in table or coefficients.friction:
            self.units[f"lambda_{name}"] = "N"

    def _read_pairs(
        self, name: str, table: TomlTable, coefficients: Coefficients
    ) -> dict[str, Contact]:
        """Read the points at which a contact's shapes can touch, by name."""
        room = MAX_POINTS - sum(self._counts.values())
        found, self._counts[name] = self._pairs.read(name, table, room)
        points = {}
        for key, point in zip(point_names(name, len(found)), found, strict=True):
            points[key] = coefficients.applied_to(point, ONE)
            assert point.site is not None
            sides = [self._owners[side] for side in point.sides]
            normal_force = [multiplier(key) * component for component in point.site.normal]
            self._add_load(sides, point.site.place, normal_force)
            if points[key].friction:
                self._add_load(sides, point.site.place, friction_vector(key, point))
        return points

    def _read_gap(
        self, name: str, table: TomlTable, coefficients: Coefficients
    ) -> dict[str, Contact]:
        """Read a written gap into a point for each of its faces, by name."""
        gaps = read_faces(name, table["gap"], self._system, self._scope, self._finder)
        self._counts[name] = len(gaps)
        slip = []
        if "slip" in table:
            slip = read_slip(table["slip"], self._system, self._scope, self._finder)
        points = {}
        for key, gap in gaps.items():
            if coefficients.friction:
                surface = self._surfaces.surface(self._finder.written[key], slip)
                if surface.wheel:
                    self.wheels.setdefault(name, []).append(surface.wheel)
                points[key] = self._rough_face(key, gap, surface, slip, coefficients)
            else:
                resolved = [self._scope.resolved(component) for component in slip]
                points[key] = Contact(gap, coefficients.restitution, slip=resolved)
        return points

    def _rough_face(
        self,
        name: str,
        gap: Node,
        surface: Surface,
        slip: Sequence[Node],
        coefficients: Coefficients,
    ) -> Contact:
        """Make one face of a written gap with friction, from its `surface` and written `slip`."""
        self._scales[name] = surface.scale
        point = Contact(gap, slip=surface.slip, site=surface.site)
        if surface.site and surface.slip and surface.pieces:
            self._add_load(surface.pieces, surface.site.place, friction_vector(name, point))
        else:
            is_as_written = [*map(self._scope.resolved, slip)] == list(surface.slip)
            forces = [friction_force(name, index) for index in range(len(surface.slip))]
            self.rubbing[name] = dot(forces, slip if is_as_written else surface.slip)
        return coefficients.applied_to(point, surface.scale)

    def _add_load(
        self, sides: Sequence[Piece], place: Sequence[Node], force: Sequence[Node]
    ) -> None:
        """Add a `force` at a `place` on the first of the `sides`, and its reaction on any other."""
        self.loads.append(Load(sides[0], place, force))
        for other in sides[1:]:
            self.loads.append(Load(other, place, [-component for component in force]))

    def _check_count(self) -> None:
        """Refuse more points than the limit, and say which contact makes the most."""
        count = sum(self._counts.values())
        if count <= MAX_POINTS:
            return
        name = max(self._counts, key=self._counts.__getitem__)
        raise WrongCount(
            f"the contacts can touch at {count:,} points, and the limit is {MAX_POINTS}. "
            f"{quoted(name)} makes the most, {self._counts[name]:,}. "
            "Name only the pairs that can meet.",
            key=name,
        )


def _check_keys(table: TomlTable) -> None:
    """Refuse a contact's `table` if it has keys that are unknown, missing or at odds."""
    check_part_keys(table, CONTACT_KEYS, _ADVICE_ON_KEYS)
    placing = [key for key in _PLACING_KEYS if key in table]
    if not placing:
        raise InputError(
            'it needs two shapes, as in { between = ["ball", "floor"] }, or a gap, as in '
            '{ gap = "z - r", restitution = 0.5 }.'
        )
    if len(placing) > 1:
        raise InputError(f"it has {placing[0]} already. Give only one of them.", key=placing[1])
    if "slip" in table and "gap" not in table:
        raise InputError("the shapes give it. It belongs with a gap.", key="slip")
