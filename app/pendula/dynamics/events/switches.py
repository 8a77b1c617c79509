"""Jumps and kinks in formulas: `sign`, `abs`, `min`, `max`, conditions and `floor`.

Each switches where some formula s, its surface, passes through zero. The sign of s is kept in the
state as a mode m, which changes only at an event:

    sign(s) → m,    |s| → m · s,    s > 0 → m > 0,    floor(s) → m

Within a step the equations are then smooth. This is known as discontinuity locking.

The mode is 0 while the state is held on the surface. So s == 0 becomes m == 0, and a test such as
|s| > 0 reads that same mode.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pendula.algebra.conditions import is_nan_guard
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    dependents,
    is_sum_of_squares,
    split_sign,
    substitute,
    variable,
    walk,
    where,
)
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
        self._varying = dependents(formulas, varying)
        self._static_tests = _static_tests(formulas, self._varying)
        self._modes = self._find_modes(formulas, only)
        self._switches: dict[_Surface, Switch] = {}
        self._rewritten: dict[Node, Node] = {}
        self.in_modes(formulas)  # which makes the switches
        jumping_nodes = _jumping_nodes(walk(formulas)) + self._static_tests
        jumping = {self._deciding_surface(part) for part in jumping_nodes}
        self.jumps = [switch for surface, switch in self._switches.items() if surface in jumping]

    @property
    def all(self) -> list[Switch]:
        """Every switch, with the inner ones first."""
        return list(self._switches.values())

    def _find_modes(
        self, formulas: Sequence[Node], only: Collection[Node] | None
    ) -> dict[_Surface, Node]:
        """Give each surface its mode. An equality alone makes none, unless it has a static case.

        A surface is a formula at whose zero one of the `formulas` jumps or bends, and its mode is
        the stored side. If `only` is given, other surfaces are left out. Too many raise InputError.
        """
        found = {part: self._surface_of(part) for part in walk(formulas)}
        surfaces = set()
        for part, surface in found.items():
            if surface is None or (part.op == "equal" and part not in self._static_tests):
                continue
            if only is None or surface.written in only:
                surfaces.add(surface)
        if len(surfaces) > MAX_SWITCHES:
            raise InputError(
                f"The formulas have {len(surfaces)} conditions, signs, abs, min, max and floor; "
                f"the limit is {MAX_SWITCHES}."
            )
        in_order = dict.fromkeys(
            surface for surface in found.values() if surface and surface in surfaces
        )
        return {surface: variable(f"{MODE}{index}") for index, surface in enumerate(in_order)}

    def _surface_of(self, part: Node) -> _Surface | None:
        """Give the surface on which this node switches, if it can switch during a run."""
        if part not in self._varying or part.op not in _SWITCHING_OPERATIONS:
            return None
        argument = _switching_argument(part.args)
        if part.op == "floor":
            return _Surface(argument, is_floor=True)
        _, without_sign = split_sign(argument)
        return _Surface(without_sign, is_floor=False)

    def _deciding_surface(self, part: Node) -> _Surface | None:
        """Give the surface whose mode decides a node. For |s|, s² and sign(s) that may be s."""
        surface = self._surface_of(part)
        if surface is None or surface.is_floor:
            return surface
        written = surface.written
        if written.op in ("abs", "sign") or (written.op == "mul" and is_sum_of_squares(written)):
            inner = _Surface(split_sign(written.args[0])[1], is_floor=False)
            if inner in self._modes:
                return inner
        return surface

    def in_modes(self, formulas: Iterable[Node]) -> list[Node]:
        """Give the `formulas` with modes in place of the switches.

        A switch is a sign, abs, floor or comparison, and its mode is a variable that stores its
        side: |s| becomes mode · s. Rewritten nodes are remembered between calls.
        """
        formulas = list(formulas)
        if not self._modes:
            return formulas
        rewritten = self._rewritten
        for part in walk(formulas, stop=rewritten):
            if part in rewritten:
                continue
            args = [rewritten[arg] for arg in part.args]
            surface = self._surface_of(part)
            if surface is not None and self._deciding_surface(part) in self._modes:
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
        if surface in self._modes and surface not in self._switches:
            self._switches[surface] = Switch(
                self._modes[surface], orientation * argument, surface.written, surface.is_floor
            )
        side = orientation * self._side(surface, self._deciding_surface(part) or surface)
        if part.op in ("floor", "sign"):
            return side
        if part.op == "abs":
            return side * argument
        if part.op == "less":
            return side > 0
        return apply("equal", side, 0)

    def _side(self, surface: _Surface, deciding: _Surface) -> Node:
        """Give the sign of a `surface`, in the mode of the `deciding` one."""
        mode = self._modes[deciding]
        if deciding == surface:
            return mode
        if surface.written.op != "sign":
            return mode * mode
        return mode if surface.written.args[0] is deciding.written else -mode


def _switching_argument(args: Sequence[Node]) -> Node:
    """Give what decides a switch with these arguments: b - a for a < b, or else its only one."""
    if len(args) == 2:
        return args[1] - args[0]
    return args[0]


def _static_tests(formulas: Sequence[Node], varying: Collection[Node]) -> list[Node]:
    """List the tests such as v == 0 under which a force has limits of its own, as stiction does.

    Any other equality of `varying` nodes, as in if(x == 0, 1, sin(x)/x), only fills in one point.
    """

    def switching(test: Node, outcome: Node) -> set[Node]:
        decided = substitute(dict(enumerate(formulas)), {test: outcome})
        return {part for part in walk(decided.values()) if part.op in _SWITCHING_OPERATIONS}

    nodes = walk(formulas)
    tests = []
    for part in nodes:
        if part.op != "equal" or part not in varying:
            continue
        _, argument = split_sign(_switching_argument(part.args))
        has_switch = any(inner.op in _SWITCHING_OPERATIONS for inner in walk([argument]))
        if has_switch or is_sum_of_squares(argument):
            continue
        if not (switching(part, ONE) - switching(part, ZERO)).isdisjoint(nodes):
            tests.append(part)
    return tests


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
