"""Jumps and kinks in formulas: `sign`, `abs`, `min`, `max`, conditions and `floor`.

Each switches where some formula s, its surface, passes through zero. The sign of s is kept in the
state as a mode m, which changes only at an event:

    sign(s) → m,    |s| → m · s,    s > 0 → m > 0,    floor(s) → m

Within a step the equations are then smooth. This is known as discontinuity locking.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pendula.algebra.conditions import is_nan_guard
from pendula.algebra.graph import Node, apply, dependents, split_sign, variable, walk, where
from pendula.dynamics.events.base import Event
from pendula.errors import InputError

MAX_SWITCHES = 200
MODE = "#mode"  # before a switch's index. Snapshots store it.
_SWITCHING_OPERATIONS = ("less", "equal", "sign", "abs", "floor")


class Switch(NamedTuple):
    """A surface on which some formulas jump or bend.

    Attributes:
        mode: The variable that holds the surface's sign, or for a `floor` its whole part.
        surface: The surface, with modes in place of any switches inside it.
        written: The surface as it was written.
        is_floor: Whether it switches at every whole number, and not only at zero.
    """

    mode: Node
    surface: Node
    written: Node
    is_floor: bool

    @property
    def start(self) -> Node:
        """The mode that agrees with the variables."""
        if self.is_floor:
            return apply("floor", self.written)
        return apply("sign", self.written)

    def events(self) -> list[Event]:
        """List the events that renew the mode when it no longer agrees with the surface.

        The mode is the stored sign of the formula `surface`, or for a floor its whole part. Each
        event's guard rises above zero as the two come to disagree.
        """
        if self.is_floor:
            reset = {self.mode: apply("floor", self.surface)}
            rises = Event(self.surface - self.mode - 1, reset)
            falls = Event(self.mode - self.surface, reset)
            return [rises, falls]
        was_on_surface = apply("equal", self.mode, 0)
        guard = where(was_on_surface, abs(self.surface), -self.mode * self.surface)
        return [Event(guard, {self.mode: apply("sign", self.surface)})]


class _Surface(NamedTuple):
    """What identifies a switch. The surfaces s and -s are the same one, except for a `floor`."""

    written: Node
    is_floor: bool


class Switches:
    """The switches in some formulas.

    Args:
        formulas: Where to look.
        varying: The inputs that change. A switch that depends on none of them is left alone.
        only: If given, switches on other surfaces than these are left alone too.

    Attributes:
        jumps: The switches at which a formula jumps. At the others it only bends.
    """

    def __init__(
        self,
        formulas: Iterable[Node],
        varying: Iterable[Node],
        only: Collection[Node] | None = None,
    ) -> None:
        formulas = list(formulas)
        nodes = walk(formulas)
        self._varying = dependents(formulas, varying)
        self._surfaces = self._find_surfaces(nodes, only)
        self._switches: dict[_Surface, Switch] = {}
        self._rewritten: dict[Node, Node] = {}
        self.in_modes(formulas)  # which makes the switches
        jumping = {self._surface_of(part) for part in _jumping_nodes(nodes)}
        self.jumps = [switch for surface, switch in self._switches.items() if surface in jumping]

    @property
    def all(self) -> list[Switch]:
        """Every switch, with the inner ones first."""
        return list(self._switches.values())

    def _find_surfaces(self, nodes: Sequence[Node], only: Collection[Node] | None) -> set[_Surface]:
        """Find the surfaces that are to have modes. A test for equality alone makes none.

        A surface is a formula at whose zero one of the `nodes` jumps or bends, and its mode is the
        stored side. If `only` is given, other surfaces are left out. Too many raise InputError.
        """
        surfaces = set()
        for part in nodes:
            surface = self._surface_of(part)
            if surface is None or part.op == "equal":
                continue
            if only is None or surface.written in only:
                surfaces.add(surface)
        if len(surfaces) > MAX_SWITCHES:
            raise InputError(
                f"The formulas have {len(surfaces)} conditions, signs, abs, min, max and floor; "
                f"the limit is {MAX_SWITCHES}."
            )
        return surfaces

    def _surface_of(self, part: Node) -> _Surface | None:
        """Give the surface on which this node switches, if it can switch during a run."""
        if part not in self._varying or part.op not in _SWITCHING_OPERATIONS:
            return None
        argument = _switching_argument(part.args)
        if part.op == "floor":
            return _Surface(argument, is_floor=True)
        _, without_sign = split_sign(argument)
        return _Surface(without_sign, is_floor=False)

    def in_modes(self, formulas: Iterable[Node]) -> list[Node]:
        """Give the `formulas` with modes in place of the switches.

        A switch is a sign, abs, floor or comparison, and its mode is a variable that stores its
        side: |s| becomes mode · s. Rewritten nodes are remembered between calls.
        """
        formulas = list(formulas)
        if not self._surfaces:
            return formulas
        rewritten = self._rewritten
        for part in walk(formulas, stop=rewritten):
            if part in rewritten:
                continue
            args = [rewritten[arg] for arg in part.args]
            surface = self._surface_of(part)
            if surface is not None and surface in self._surfaces:
                rewritten[part] = self._with_mode(part, args, surface)
            elif tuple(args) == part.args:
                rewritten[part] = part
            else:
                rewritten[part] = apply(part.op, *args)
        return [rewritten[formula] for formula in formulas]

    def _with_mode(self, part: Node, args: list[Node], surface: _Surface) -> Node:
        """Rewrite one switching node in its mode, and make its switch if that is new.

        Args:
            part: The node as it was written.
            args: Its arguments, already in modes.
            surface: The surface on which it switches.
        """
        argument = _switching_argument(args)
        # The surfaces s and -s share one mode, so a node on -s takes it with the sign turned.
        orientation = 1 if _switching_argument(part.args) is surface.written else -1
        if surface not in self._switches:
            mode = variable(f"{MODE}{len(self._switches)}")
            self._switches[surface] = Switch(
                mode, orientation * argument, surface.written, surface.is_floor
            )
        side = orientation * self._switches[surface].mode
        if part.op in ("floor", "sign"):
            return side
        if part.op == "abs":
            return side * argument
        if part.op == "less":
            return side > 0
        return apply("equal", side, 0)


def _switching_argument(args: Sequence[Node]) -> Node:
    """Give what decides a switch with these arguments: b - a for a < b, or else its only one."""
    if len(args) == 2:
        return args[1] - args[0]
    return args[0]


def _jumping_nodes(nodes: Sequence[Node]) -> list[Node]:
    """List the signs, and the comparisons that choose between two unrelated values.

    These make a formula jump. A min or a max only bends it, as its two choices meet at the switch.
    """
    conditions = []
    for part in nodes:
        if part.op != "where":
            continue
        condition, *choices = part.args
        is_min_or_max = set(condition.args) == set(choices)
        if not is_min_or_max and not is_nan_guard(part):
            conditions.append(condition)
    comparisons = {part for part in nodes if part.op == "less"}
    deciding = comparisons.intersection(walk(conditions, stop=comparisons))
    return [part for part in nodes if part.op == "sign" or part in deciding]
