"""The first stage of reading a [system] table: the names that it declares.

No formula is read here. A formula may use any of these names, so they must all be known first.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pendula.errors import InputError, quoted, within
from pendula.model.connection_names import spring_entries, string_entries
from pendula.model.followers import read_with_formulas
from pendula.model.joint_names import (
    JOINT_KEYS,
    Freedom,
    declared_coordinates,
    faults_at_positions,
    read_freedom,
)
from pendula.model.ode_names import check_equation_count, orders_of
from pendula.model.tables import (
    TomlTable,
    WrongCount,
    as_name,
    check_count,
    check_keys,
    check_not_taken,
    check_part_keys,
    name_in,
    named_entries_at,
    names_at,
    table_at,
    tables_at,
    title_of,
)
from pendula.model.values import Values

MAX_COORDINATES = 64  # a free body's attitude counts as three
MAX_INPUTS = 32
MAX_BODIES = 128
MAX_SCENERY = 200
MAX_POINTS = 32  # named in one piece

CONSTRAINT_KEYS = ("constraints", "contacts", "dependent")
_MECHANICAL_KEYS = (
    "hamiltonian",
    "momenta",
    "lagrangian",
    "potential",
    "dissipation",
    "forces",
    *CONSTRAINT_KEYS,
)
# The keys that can give the motion outright, each with the keys that cannot go with it. A system
# that has none of them is of the form "bodies".
_FORMS = {
    "equations": ("derivatives", *_MECHANICAL_KEYS),
    "derivatives": _MECHANICAL_KEYS,
    "hamiltonian": ("lagrangian", "potential", *CONSTRAINT_KEYS),
    "lagrangian": ("potential",),
}

# The keys of a piece's table, which pieces.py and shapes.py read.
_COMMON_PIECE_KEYS = (
    "name",
    "parent",
    "position",
    "rotation",
    "centre",
    "shape",
    "size",
    "outline",
    "points",
    "colour",
    "opacity",
    "label",
    "trail",
    "marks",
)
PIECE_KEYS = {
    "body": ("mass", "inertia", "exhaust", "link", *JOINT_KEYS, *_COMMON_PIECE_KEYS),
    "scenery": (*_COMMON_PIECE_KEYS, "path", "over", "from", "to", "length"),
}
_START_ADVICE = "A start goes in [values], under its coordinate's name, as in x = 1 or x_dot = 2."
_SIZE_ADVICE = 'A shape has a size, as in shape = "disc" and size = [r, h].'
_ADVICE_ON_KEYS = {
    **dict.fromkeys(("velocity", "speed", "angle", "start"), _START_ADVICE),
    **dict.fromkeys(("radius", "width", "height"), _SIZE_ADVICE),
    "length": 'A pendulum has its mass at centre = [0, 0, "-l"], and a shape has a size.',
    "force": 'A force goes in [system], on a coordinate, as in forces = { x = "F" }.',
    "torque": 'A torque goes in [system], on an angle, as in forces = { theta = "T" }.',
    "friction": (
        'It goes in [system.contacts], as in floor = { between = ["ball", "ground"], friction = '
        '0.3 }. In a joint, write it in [system], as in forces = { x = "-F*sign(x_dot)" }.'
    ),
}


class PieceEntry(NamedTuple):
    """The table of one body or piece of scenery, with just its names read.

    Attributes:
        kind: "body" or "scenery".
        title: What messages call it, such as "body 2 (arm)".
        table: Its table.
        name: Its name, or "" if it has none.
        points: The unread position of each of its named points.
        freedom: The coordinates that it declares.
    """

    kind: str
    title: str
    table: TomlTable
    name: str
    points: dict[str, Any]
    freedom: Freedom

    @property
    def is_body(self) -> bool:
        """Whether it is a body, and not scenery."""
        return self.kind == "body"

    @property
    def is_free(self) -> bool:
        """Whether it turns freely, and so has variables of its own."""
        return self.freedom.tumbles or self._is_rotation_free

    @property
    def rotations(self) -> Any:
        """Its unread `rotation`, unless that is "free"."""
        return [] if self._is_rotation_free else self.table.get("rotation", [])

    @property
    def _is_rotation_free(self) -> bool:
        return str(self.table.get("rotation")).strip().lower() == "free"

    @property
    def quaternion_names(self) -> list[str]:
        """NAME_qw, NAME_qx, NAME_qy and NAME_qz, if it turns freely."""
        if not self.is_free:
            return []
        return [f"{self.name}_q{axis}" for axis in "wxyz"]

    @property
    def spin_names(self) -> list[str]:
        """NAME_wx, NAME_wy and NAME_wz, for its angular velocity, if it has a name."""
        if not self.name:
            return []
        return [f"{self.name}_w{axis}" for axis in "xyz"]

    @property
    def omega_names(self) -> list[str]:
        """NAME_omega_x, _y and _z, for that in the world's axes, if it has a name."""
        if not self.name:
            return []
        return [f"{self.name}_omega_{axis}" for axis in "xyz"]

    @property
    def point_names(self) -> list[str]:
        """Its own name, which stands for its origin, and the names of its points."""
        if not self.name:
            return list(self.points)
        return [self.name, *self.points]

    @property
    def position_names(self) -> list[str]:
        """POINT_x, POINT_y and POINT_z, for each of `point_names`."""
        return [f"{point}_{axis}" for point in self.point_names for axis in "xyz"]


def _read_entries(table: TomlTable) -> list[PieceEntry]:
    """List the bodies and then the scenery. No two pieces or points may share a name."""
    entries = []
    taken: set[str] = set()
    lists = (("body", "bodies", MAX_BODIES), ("scenery", "scenery", MAX_SCENERY))
    for kind, key, limit in lists:
        tables = tables_at(table, key, limit)
        for number, piece_table in enumerate(tables, 1):
            entry = _read_entry(kind, number, piece_table, tables)
            with within(entry.title):
                for name in entry.point_names:
                    check_not_taken([name], taken, "is the name of another body or point already.")
                    taken.add(name)
            entries.append(entry)
    return entries


def _read_entry(
    kind: str, number: int, table: TomlTable, others: Sequence[TomlTable]
) -> PieceEntry:
    """Read the names of one piece, whose `kind` is "body" or "scenery".

    `number` counts the pieces of its kind from 1, and `others` has all their tables.
    """
    title = title_of(kind, number, table)
    name = name_in(table, title)
    with within(title):
        check_part_keys(table, PIECE_KEYS[kind], _ADVICE_ON_KEYS)
        points = named_entries_at(table, "points", MAX_POINTS)
        entry = PieceEntry(kind, title, table, name, points, read_freedom(table, name, others))
        if entry.is_free and not (entry.is_body and name):
            raise InputError("only a body with a name can turn freely.", key="rotation")
        if entry.is_free and "hinge" in table:
            raise InputError("a body that turns freely needs no hinge.", key="rotation")
    return entry


class SystemNames:
    """The form of a [system] table, and the names of its variables and values.

    Args:
        table: The [system] table.
        values: The [values] table, not yet checked.
        counts: The values that decided how many parts the table has.

    Attributes:
        table: The [system] table.
        entries: The bodies and then the scenery.
        spring_entries: The springs.
        string_entries: The strings.
        release_flags: For each string that can let go, the parameter that is 1 once it has.
        form: What gives the motion: "bodies", or the key that gives it outright.
        coordinates: Those that the table lists, and then those that bodies or equations declare.
        angles: Those of them that are angles.
        rates: NAME_dot for each coordinate, but for those of first order in a system of ODEs.
        quaternions: Four names for each body that turns freely.
        spins: Three names for each such body, for its angular velocity.
        momenta: One for each coordinate, in the form "hamiltonian" alone.
        partners: By coordinate, its momentum if it has one, or else its rate.
        variables: The whole state: coordinates, quaternions, partners and spins.
        inputs: The parameters that a controller can add to.
        values: The number for each parameter, and for the variables whose start is given.
        followers: The formulas of those values that follow others.
        parameters: The values that are not variables.
    """

    def __init__(self, table: TomlTable, values: Values, counts: Collection[str] = ()) -> None:
        self.table = table
        self.counts = counts
        self.entries = _read_entries(table)
        self.spring_entries = spring_entries(table)
        self.string_entries = string_entries(table)
        flags = [entry.released_name for entry in self.string_entries]
        self.release_flags = [name for name in flags if name]
        self.form = next((key for key in _FORMS if key in table), "bodies")

        freedoms = {entry.title: entry.freedom for entry in self.entries}
        self.coordinates, self.angles = declared_coordinates(table, freedoms)
        second_order = [] if self.form == "derivatives" else self.coordinates
        if self.form == "equations":
            second_order = self._declare_by_equations(values)
        self.rates = [f"{name}_dot" for name in second_order]
        free_bodies = [entry for entry in self.entries if entry.is_free]
        self.quaternions = [name for body in free_bodies for name in body.quaternion_names]
        self.spins = [name for body in free_bodies for name in body.spin_names]
        self._check_coordinates()
        self._check_form()

        self.momenta = self._read_momenta()
        partners = self.momenta if self.momenta else self.rates
        self.partners = dict(zip(second_order, partners, strict=True))
        self.variables = [*self.coordinates, *self.quaternions, *partners, *self.spins]

        # A free body starts unturned, with the w of its quaternion at 1.
        given: dict[str, Any] = {body.quaternion_names[0]: 1.0 for body in free_bodies}
        for entry in self.entries:
            given |= entry.freedom.starts
        given |= {as_name(key): value for key, value in values.items()}
        self.inputs = self._read_inputs()
        unset = dict.fromkeys([*self.variables, *self.inputs, *self.release_flags], 0.0)
        with faults_at_positions(freedoms, values):
            self.values, self.followers = read_with_formulas(given, unset)
        for name in (*self.inputs, *self.release_flags):
            self.values.setdefault(name, 0.0)
        self.parameters = [name for name in self.values if name not in self.variables]
        self._check_starts()

    @property
    def is_mechanical(self) -> bool:
        """Whether it has an energy, which a system that is given by its ODEs has not."""
        return self.form not in ("equations", "derivatives")

    @property
    def velocities(self) -> list[str]:
        """The coordinates' rates, and the free bodies' spins."""
        return [*self.rates, *self.spins]

    @property
    def configuration(self) -> list[str]:
        """The variables that say where everything is: the coordinates and the quaternions."""
        return [*self.coordinates, *self.quaternions]

    def _declare_by_equations(self, values: Values) -> list[str]:
        """Add the coordinates that `equations` have derivatives of. List those of second order."""
        own_names = [*map(as_name, values), *names_at(self.table, "inputs"), *self.coordinates]
        orders = orders_of(self.table, own_names, table_at(self.table, "define"))
        check_equation_count(self.table, orders, self.coordinates)
        self.coordinates = list(dict.fromkeys([*self.coordinates, *orders]))
        return [name for name in self.coordinates if orders[name] == 2]

    def _check_coordinates(self) -> None:
        """Refuse too few or too many coordinates, a name that misleads, or an unknown angle."""
        count = len(self.coordinates) + len(self.spins)
        if count == 0:
            raise WrongCount(
                '[system] needs coordinates. Add a line such as: coordinates = ["x", "theta"]. '
                "Or give a body a hinge or a slider."
            )
        if count > MAX_COORDINATES:
            counted = f"there are {count}"
            if self.spins:
                counted += ", with three for each free body"
            raise WrongCount(f"{counted}, and the limit is {MAX_COORDINATES}.", key="coordinates")
        for name in self.coordinates:
            if name.endswith("_dot"):
                message = f"{quoted(name)} ends in _dot, which is how a rate is named."
                raise InputError(message, key="coordinates", name=name)
            if name in self.quaternions or name in self.spins:
                raise InputError(f"{quoted(name)} is a free body's.", key="coordinates", name=name)
        check_keys(self.angles, self.coordinates, "coordinate in angles")

    def _check_form(self) -> None:
        """Refuse what cannot go with the system's form.

        The form is what gives the motion: bodies, a lagrangian, a hamiltonian or ODEs.
        """
        if self.spins and self.form not in ("bodies", "lagrangian"):
            raise InputError(
                f"A free body needs bodies or a lagrangian, not {self.form}.", name="free"
            )
        for key in _FORMS.get(self.form, ()):
            if key in self.table:
                raise InputError(_clash_message(self.form, key), key=key)
        for entry in self.entries:
            if "limits" in entry.table and "contacts" in _FORMS.get(self.form, ()):
                with within(entry.title):
                    raise InputError("they need bodies or a lagrangian.", key="limits")

    def _read_momenta(self) -> list[str]:
        """Return the momenta that the table names, or else p_NAME for each coordinate."""
        if self.form != "hamiltonian":
            if "momenta" in self.table:
                raise InputError(
                    "they belong with a hamiltonian, which this system has not.", key="momenta"
                )
            return []
        momenta = names_at(self.table, "momenta")
        if not momenta:
            momenta = [f"p_{name}" for name in self.coordinates]
        if len(momenta) != len(self.coordinates):
            raise InputError(
                f"there must be one for each coordinate, so {len(self.coordinates)}.", key="momenta"
            )
        taken = [*self.coordinates, *self.rates]
        check_not_taken(momenta, taken, "is a coordinate or a rate already.", key="momenta")
        return momenta

    def _read_inputs(self) -> list[str]:
        """Return the names under `inputs`: the parameters that a controller can add to."""
        inputs = names_at(self.table, "inputs")
        check_count("inputs", inputs, MAX_INPUTS)
        taken = [*self.variables, *self.rates]
        check_not_taken(inputs, taken, "is a coordinate or a rate already.", key="inputs")
        return inputs

    def _check_starts(self) -> None:
        """Refuse a value for a rate that is not a variable, since it would be ignored.

        That is so with a hamiltonian or derivatives. Such a value has been sorted among the
        `parameters`, which are all the values that are not variables.
        """
        for name in self.coordinates:
            rate = f"{name}_dot"
            if rate not in self.parameters:
                continue
            if self.momenta:
                advice = f"Give its momentum, {self.partners[name]}"
            else:
                advice = "Its derivative decides that"
            raise InputError(
                f"This system cannot start from the rate {quoted(rate)}. {advice}.", name=rate
            )


def _clash_message(form: str, key: str) -> str:
    """Say why `key` cannot be in a system of this form, and what to do instead.

    `form` is the key that gives the motion, such as "derivatives" or "lagrangian".
    """
    if key in CONSTRAINT_KEYS:
        reason = "they need bodies or a lagrangian."
    elif form in ("equations", "derivatives"):
        reason = f"{form} give the whole motion."
    else:
        reason = f"a {form} given outright is the whole of it."
    if key != "potential":
        return f"{reason} Remove {key}."
    if form == "lagrangian":
        return f"{reason} Subtract the potential there."
    return f"{reason} Add it there."
