"""Jumps and kinks in formulas: `sign`, `abs`, `min`, `max`, conditions and `floor`.

Each is replaced by a mode in the state, which changes only at an event. Within a step the equations are then smooth.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pendula.algebra.conditions import is_nan_guard
from pendula.algebra.graph import Node, apply, dependents, split_sign, variable, walk, where
from pendula.dynamics.events.base import Event
from pendula.errors import InputError

MOST_SWITCHES = 200


class Switch(NamedTuple):
    """Its mode is the sign of its surface, or for a `floor` the whole part."""

    mode: Node
    surface: Node  # with the switches inside it replaced too
    plain: Node  # the surface as it was written
    is_floor: bool

    @property
    def start(self) -> Node:
        return apply("floor" if self.is_floor else "sign", self.plain)

    def events(self) -> list[Event]:
        mode, surface = self.mode, self.surface
        if self.is_floor:
            return [
                Event(guard, {mode: apply("floor", surface)})
                for guard in (surface - mode - 1, mode - surface)
            ]
        return [
            Event(
                where(apply("equal", mode, 0), abs(surface), -mode * surface),
                {mode: apply("sign", surface)},
            )
        ]


class Switches:
    """Those in some formulas that change with the `varying` inputs, inner ones first."""

    def __init__(
        self,
        formulas: Iterable[Node],
        varying: Iterable[Node],
        wanted: Callable[[Node], bool] = lambda surface: True,
    ) -> None:
        self._found: dict[tuple[Node, bool], Switch] = {}
        self._new: dict[Node, Node] = {}
        formulas = list(formulas)
        self._varying, nodes = dependents(formulas, varying), walk(formulas)
        self._surfaces = {
            key
            for each in nodes
            if each.op != "equal" and (key := self._key(each)) and wanted(key[0])
        }
        if len(self._surfaces) > MOST_SWITCHES:
            raise InputError(
                f"The formulas have {len(self._surfaces)} conditions, signs, abs, min, max and floor; "
                f"the limit is {MOST_SWITCHES}."
            )
        self.frozen(formulas)
        # abs, min and max only bend a formula. The rest make it jump.
        choices = [
            each
            for each in nodes
            if each.op == "where" and set(each.args[0].args) != set(each.args[1:])
        ]
        choices = [each for each in choices if not is_nan_guard(each)]
        tests = walk(
            [each.args[0] for each in choices], stop={each for each in nodes if each.op == "less"}
        )
        keys = {
            self._key(each)
            for each in nodes
            if each.op == "sign" or (each.op == "less" and each in tests)
        }
        self.jumps = [switch for key, switch in self._found.items() if key in keys]

    @property
    def all(self) -> list[Switch]:
        return list(self._found.values())

    def _key(self, each: Node) -> tuple[Node, bool] | None:
        if each not in self._varying or each.op not in ("less", "equal", "sign", "abs", "floor"):
            return None
        return (
            (each.args[0], True) if each.op == "floor" else (split_sign(_argument(each))[1], False)
        )

    def frozen(self, formulas: Iterable[Node]) -> list[Node]:
        """With modes in place of the switches."""
        formulas, new = list(formulas), self._new
        for each in walk(formulas if self._surfaces else (), stop=new):
            if each in new:
                continue
            args = [new[arg] for arg in each.args]
            if (key := self._key(each)) and key in self._surfaces:
                new[each] = self._replaced(each, args, key)
            else:
                new[each] = each if tuple(args) == each.args else apply(each.op, *args)
        return [new.get(each, each) for each in formulas]

    def _replaced(self, each: Node, args: list[Node], key: tuple[Node, bool]) -> Node:
        plain, is_floor = key
        inside, turn = (
            args[1] - args[0] if len(args) == 2 else args[0],
            1 if _argument(each) is plain else -1,
        )
        switch = self._found.setdefault(
            key, Switch(variable(f"#mode{len(self._found)}"), turn * inside, *key)
        )
        side = turn * switch.mode
        if is_floor or each.op == "sign":
            return side
        return (
            side * inside
            if each.op == "abs"
            else side > 0
            if each.op == "less"
            else apply("equal", side, 0)
        )


def _argument(each: Node) -> Node:
    """What has to change sign for this to switch."""
    return each.args[1] - each.args[0] if len(each.args) == 2 else each.args[0]
