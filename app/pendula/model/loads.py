"""The forces that act on a system's bodies, besides their weights and their joints.

A joint's force follows from Newton's laws for all that the joint carries, if every other force on
that is known with its place. Lagrange's equations need less, so a system may not say.

- A formula in a point's names, such as tip_x or tip_x_dot, gives a force at that point. One in a
  body's spin gives a torque.
- A formula in a coordinate acts along that coordinate, between its body and the parent, as a motor
  or a torsion spring does.
- But one such as F l cos(a) or hypot(x, h) stands for a force elsewhere, which the user has already
  resolved along the coordinates. Its place is lost, and so are the forces of the joints under it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import gradient, matrix_times_vector
from pendula.algebra.graph import ZERO, Node, dependents, variable
from pendula.errors import quoted
from pendula.model.connections import Connection
from pendula.model.formulas import FormulaScope, names_of
from pendula.model.frames import ORIGIN, Vector
from pendula.model.names import SystemNames
from pendula.model.pieces import Piece, PieceReader
from pendula.model.system import multiplier

MAX_FORCE_COLUMNS = 6  # so that a long chain does not double its table

_CARRIES_NOTHING = "the joint carries no mass and no load"
_GEOMETRIC = ("sin", "cos", "sqrt", "pow", "atan2")  # they turn coordinates into places
_RESOLVED_BY_HAND = (
    "{} is written in coordinates, and so does not say where it acts. "
    "Write it in the names of points, such as tip_x"
)


class Load(NamedTuple):
    """A force and a torque on one piece. All its vectors are in the world's axes.

    Attributes:
        piece: What it acts on.
        place: Where the force acts.
        force: The force, without the rate of `momentum`.
        torque: The torque.
        momentum: The rate of this adds to the force. It is ∂V/∂v, for a potential V with rates.
    """

    piece: Piece
    place: Vector
    force: Vector = ORIGIN
    torque: Vector = ORIGIN
    momentum: Vector = ORIGIN


class JointLoads(NamedTuple):
    """What the joints' forces are found from. The defaults are for a system without any.

    Attributes:
        loads: Every load whose place is known.
        bearers: By a joint's coordinate, its body, if its force follows from those.
        unknown: By the coordinate of each other joint, why its force does not.
    """

    loads: Sequence[Load] = ()
    bearers: Mapping[str, Piece] = {}
    unknown: Mapping[str, str] = {}

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of each name of a force or a moment that is known."""
        return {name: unit for joint in self.bearers for name, unit in force_units(joint).items()}

    @property
    def columns(self) -> list[str]:
        """Those names that are columns of every run."""
        return [f"{coordinate}_force" for coordinate in self.bearers][:MAX_FORCE_COLUMNS]

    @property
    def refusals(self) -> dict[str, str]:
        """For each name of a force or a moment that is not known, a message that says why."""
        return {
            name: f"{quoted(name)} cannot be known: {reason}."
            for coordinate, reason in self.unknown.items()
            for name in force_units(coordinate)
        }


def force_units(coordinate: str) -> dict[str, str]:
    """List the names for the reaction in the joint of a `coordinate`, each with its SI unit.

    They are the force's size, its x, y and z, and then the same for the moment.
    """
    return {
        f"{coordinate}_{word}{axis}": unit
        for word, unit in (("force", "N"), ("moment", "N·m"))
        for axis in ("", "_x", "_y", "_z")
    }


class LoadReader:
    """Gathers the loads of a system, and finds the joints whose forces follow from them.

    Each `add_` method takes a formula as it was `written`, with names such as tip_x still in it.

    Args:
        system: The system's names.
        scope: Resolves the names that bodies give.
        pieces: The bodies and the scenery, with their points.
    """

    def __init__(self, system: SystemNames, scope: FormulaScope, pieces: PieceReader) -> None:
        self._system = system
        self._scope = scope
        self._pieces = [*pieces.bodies, *pieces.scenery]
        self._places = pieces.points
        self._owners = pieces.owners
        self._omegas = {name: entry.name for entry in system.entries for name in entry.omega_names}
        self._unplaced: dict[str, str] = {}  # by coordinate, the reason why its load has no place
        self._loads: list[Load] = []

    def add_potential(self, written: Node) -> None:
        """Add the loads of the potential energy that was `written`."""
        self._check_is_placed("the potential", written, may_hold_spins=False)
        for piece, place, slope in self._gradients(written, ""):
            self._loads.append(Load(piece, place, [-part for part in slope]))
        for piece, place, slope in self._gradients(written, "_dot"):
            self._loads.append(Load(piece, place, momentum=slope))

    def add_dissipation(self, written: Node) -> None:
        """Add the loads of the dissipation function that was `written`."""
        self._add_along_velocities("the dissipation", -written)

    def add_constraint(self, name: str, written: Node) -> None:
        """Add the loads of the constraint or the gap with this `name`, as it was `written`."""
        source = quoted(name)
        if not names_of([self._scope.resolved(written)]).isdisjoint(self._system.velocities):
            self._add_along_velocities(source, multiplier(name) * written)
            return
        self._check_is_placed(source, written)
        for piece, place, slope in self._gradients(multiplier(name) * written, ""):
            self._loads.append(Load(piece, place, slope))

    def add_friction(self, name: str, power: Node) -> None:
        """Add the friction of the contact `name`, from its `power` in the slip as written."""
        self._add_along_velocities(f"the slip of {quoted(name)}", power)

    def add_placed(self, loads: Iterable[Load]) -> None:
        """Add `loads` whose places are known already."""
        self._loads += loads

    def add_forces(self, forces: Mapping[str, Node]) -> None:
        """Add the generalised `forces`, which are by coordinate or by a free body's spin."""
        for name, force in forces.items():
            if name in self._system.spins:
                self._add_torques(force * variable(name), [name])
            elif self._is_geometric(force):
                self._lose([name], f"the force on {name}")

    def add_connection(self, connection: Connection, tension: Node, sizes: Sequence[Node]) -> None:
        """Add the pulls of a spring or a string.

        Args:
            connection: The spring or string.
            tension: Its tension.
            sizes: Its length, and whatever else of it might depend on the coordinates.
        """
        for anchor, pull in zip(connection.anchors, connection.pulls, strict=True):
            if anchor.piece:
                force = [tension * component for component in pull]
                self._loads.append(Load(anchor.piece, anchor.place, force))
            else:
                self._lose(names_of(anchor.place), connection.title)
        for size in sizes:
            if self._is_geometric(size):
                self._lose(names_of([size]), connection.title)

    def result(self) -> JointLoads:
        """Sort the joints into those whose forces follow from the loads, and the rest."""
        reasons = self._reasons_against()
        joined = [piece for piece in self._pieces if piece.joints]
        bodies: dict[str, Piece] = {}
        for piece in joined:
            name = piece.joints[0].coordinate
            # A joint that is only drawn may share the coordinate of one that bears a load.
            if name not in bodies or reasons.get(bodies[name]) == _CARRIES_NOTHING:
                bodies[name] = piece
        bearers = {name: body for name, body in bodies.items() if body not in reasons}
        unknown = {name: reasons[body] for name, body in bodies.items() if body in reasons}
        for piece in joined:
            slider = piece.joints[0]
            hinge = piece.joints[-1]
            if hinge.coordinate not in bodies:
                unknown[hinge.coordinate] = f"its body slides too, so use {slider.coordinate}_force"
        return JointLoads(self._loads, bearers, unknown)

    def _reasons_against(self) -> dict[Piece, str]:
        """Say why, for each piece on which the force from its parent cannot be known."""
        lineages = self._lineages()
        loaded = [piece for piece in self._pieces if piece.is_massive]
        loaded += [load.piece for load in self._loads]
        acting = {carrier for piece in loaded for carrier in lineages[piece]}

        reasons = {piece: _CARRIES_NOTHING for piece in self._pieces if piece not in acting}
        # By a name, the lineage of each piece that it places. One that it moves in two ways is
        # there twice, since those motions are tied too.
        placed: dict[str, list[list[Piece]]] = defaultdict(list)
        for piece in self._pieces:
            if piece not in acting:
                continue
            for name in piece.placed_by:
                placed[name].append(lineages[piece])
        for name in self._system.configuration:
            reasons |= self._reasons_from(name, placed[name])
        for body in self._pieces:
            if body.exhaust is None and self._changes(body.mass):
                reasons |= dict.fromkeys(lineages[body], f"mass passes to or from {body.title}")
        return reasons

    def _lineages(self) -> dict[Piece, list[Piece]]:
        """List for each piece itself, its parent, and so on to the world."""
        by_name = {piece.name: piece for piece in self._pieces}
        lineages: dict[Piece, list[Piece]] = {}
        for piece in self._pieces:
            ancestors = lineages[by_name[piece.parent]] if piece.parent else []
            lineages[piece] = [piece, *ancestors]
        return lineages

    def _reasons_from(self, name: str, lineages: list[list[Piece]]) -> dict[Piece, str]:
        """Say whose force a coordinate leaves unknown, and why.

        Args:
            name: The coordinate's.
            lineages: That of each piece which it places.
        """
        carried = Counter(carrier for lineage in lineages for carrier in lineage)
        if name in self._unplaced:
            return dict.fromkeys(carried, self._unplaced[name])
        if len(lineages) < 2:
            return {}
        # Whatever ties these pieces together may pull on one side of a joint alone.
        tied = [lineage[0] for lineage in lineages]
        carrying_some = [carrier for carrier, count in carried.items() if count < len(tied)]
        reason = f"{quoted(name)} ties several motions, by unknown forces"
        return dict.fromkeys([*tied, *carrying_some], reason)

    def _changes(self, formula: Node) -> bool:
        return not names_of([formula]).isdisjoint(["t", *self._system.configuration])

    def _add_along_velocities(self, source: str, power: Node) -> None:
        """Add the loads that are the gradient of `power` by the velocities, from this `source`."""
        self._check_is_placed(source, power)
        for piece, place, slope in self._gradients(power, "_dot"):
            self._loads.append(Load(piece, place, slope))
        self._add_torques(power, names_of([power]))

    def _add_torques(self, power: Node, names: Iterable[str]) -> None:
        """Add the gradient of `power` by those of these `names` that are spins."""
        for name in sorted(names):
            if not self._is_spin(name):
                continue
            (slope,) = gradient(power, [variable(name)])
            torque = [self._scope.resolved(slope) if name[-1] == axis else ZERO for axis in "xyz"]
            body = self._owners[self._omegas.get(name, name[: -len("_wx")])]
            if name not in self._omegas:
                torque = matrix_times_vector(body.frame.axes, torque)
            self._loads.append(Load(body, body.centre, torque=torque))

    def _gradients(self, written: Node, suffix: str) -> Iterator[tuple[Piece, Vector, Vector]]:
        """Yield the piece, the place and the gradient, for each point in what was `written`.

        The gradient is by the point's position, or by its velocity if the `suffix` is "_dot".
        """
        used = names_of([written]) & self._scope.body_meanings.keys()
        for point, piece in self._owners.items():
            names = [f"{point}_{axis}{suffix}" for axis in "xyz"]
            if used.isdisjoint(names):
                continue
            slopes = gradient(written, [variable(name) for name in names])
            resolved = [
                self._scope.resolved(slope) if name in used else ZERO
                for name, slope in zip(names, slopes, strict=True)
            ]
            yield piece, self._places[point], resolved

    def _is_spin(self, name: str) -> bool:
        is_given = name in self._scope.body_meanings or name in self._system.spins
        is_in_own_axes = name[-3:] in ("_wx", "_wy", "_wz") and name[:-3] in self._owners
        return is_given and (is_in_own_axes or name in self._omegas)

    def _is_of_point(self, name: str) -> bool:
        point, _, axis = name.removesuffix("_dot").rpartition("_")
        return point in self._owners and axis in ("x", "y", "z")

    def _check_is_placed(self, source: str, written: Node, may_hold_spins: bool = True) -> None:
        """Note the coordinates on which a formula from this `source` acts at an unknown place."""
        names = names_of([written])
        if self._is_geometric(written) or not names.isdisjoint(self._system.quaternions):
            self._lose(names, source)
        # Any other name, such as a spring's length, hides the points that it is made from.
        meanings = self._scope.body_meanings
        for name in names:
            is_placed = self._is_of_point(name) or (may_hold_spins and self._is_spin(name))
            if not is_placed and name in meanings:
                self._lose(names_of([meanings[name]]), source)
            elif not is_placed and name in self._system.spins:
                self._lose([name], source)

    def _is_geometric(self, formula: Node) -> bool:
        """Say whether a `formula` takes a sine, a root or the like of any coordinate."""
        moving = dependents([formula], map(variable, self._system.configuration))
        return any(
            part.op in _GEOMETRIC or (part.op == "div" and part.args[1] in moving)
            for part in moving
        )

    def _lose(self, names: Iterable[str], source: str) -> None:
        """Note that a load from this `source` has no known place, on the coordinates `names`.

        A rate or a spin counts as its coordinate, and any other name is passed over.
        """
        for name in sorted(names):
            coordinate = name.removesuffix("_dot")
            if name in self._system.spins:
                coordinate = f"{name[:-3]}_qw"
            self._unplaced.setdefault(coordinate, _RESOLVED_BY_HAND.format(source))
