"""Motion along a jump that pushes towards itself from both sides, as dry friction does at zero speed.

This is Filippov's rule. While a switch's mode is 0, the equations are the mixture of its two sides that keeps the
state on its surface. The share runs from -1, the lower side alone, to 1; past either end the state slips off.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import differential, solve_unsymmetric
from pendula.algebra.graph import (
    ONE,
    ROUNDING,
    ZERO,
    Node,
    apply,
    dot,
    node,
    substitute,
    total,
    walk,
    where,
)
from pendula.algebra.magnitude import TIME_TO_SURFACE, magnitude, typical
from pendula.dynamics.equations import TIME
from pendula.dynamics.events.base import RECENT, Event
from pendula.dynamics.events.switches import Switch

MOST_STICKING = 16
MOST_FOR_RESTING = (
    3  # jumps. Each that could hold a body in place costs two more evaluations of the forces.
)
# These are times for which a jump acts, so that only relative motion counts.
LAST_RATTLE = (
    1e-4 * TIME_TO_SURFACE
)  # a body whose rattling in a crease is turned round sooner has come to rest there
KNOCK = (
    1e-6 * TIME_TO_SURFACE
)  # further from a surface than this could take it, the state was moved by something else
BLUR = 1e-13 + 8 * ROUNDING  # of the size of a formula's terms
SOFTNESS = 1e-9  # lets contacts that hold the same motion share its load


class Hold(NamedTuple):
    switch: Switch
    kept_zero: Node  # the surface; or its rate, if the jump is in a force and the surface in positions alone
    size: Node  # of that

    @property
    def is_crease(self) -> bool:
        return self.kept_zero is not self.switch.surface


def find_holds(
    jumps: Sequence[Switch], slopes: Mapping[Node, Node], plain_slopes: Mapping[Node, Node]
) -> list[Hold]:
    """The jumps that act on their own surface, and so might hold the state there."""
    holds = []
    for switch in jumps:
        rate = _along(switch.surface, slopes)
        if switch.mode in walk([rate]):
            holds.append(Hold(switch, switch.surface, magnitude(switch.plain)))
        elif len(jumps) <= MOST_FOR_RESTING and switch.mode in walk([_along(rate, slopes)]):
            holds.append(Hold(switch, rate, magnitude(_along(switch.plain, plain_slopes))))
    return holds[:MOST_STICKING]


def _along(formula: Node, slopes: Mapping[Node, Node]) -> Node:
    return differential([formula], {**slopes, TIME: ONE})[0]


class Sticking:
    def __init__(self, holds: Sequence[Hold], slopes: Mapping[Node, Node]) -> None:
        self.holds, self._slopes = holds, slopes
        sides = [_sides(slopes, hold.switch.mode) for hold in holds]
        self._gaps = [gap for _, gap in sides]
        # How each jump moves the rate of what each hold keeps zero.
        self._effects = [
            [differential([hold.kept_zero], gap)[0] for gap in self._gaps] for hold in holds
        ]
        self._stuck = [
            apply("equal", hold.switch.mode, 0) & (self._effects[i][i] < 0)
            for i, hold in enumerate(holds)
        ]
        midway = self._mixed(slopes, [ZERO] * len(holds))
        shares = self._cancelling([_along(hold.kept_zero, midway) for hold in holds])
        self._shares = [_clipped(each, node(4)) for each in shares]  # a grip may fade to nothing

    def _cancelling(self, misses: Sequence[Node]) -> list[Node]:
        """The amounts of the jumps that bring these to zero, among the holds that are stuck."""
        stuck, size = self._stuck, range(len(self.holds))
        exact = [
            [where(stuck[i] & stuck[j], self._effects[i][j], float(i == j)) for j in size]
            for i in size
        ]
        right = [where(stuck[i], -misses[i], 0) for i in size]
        if len(size) <= 1:
            return solve_unsymmetric(exact, right)
        soft = [[exact[i][j] * (1 + SOFTNESS * (i == j)) for j in size] for i in size]
        first = solve_unsymmetric(soft, right)
        second = solve_unsymmetric(soft, [right[i] - dot(exact[i], first) for i in size])
        return [a + b for a, b in zip(first, second, strict=True)]

    def _mixed(self, formulas: Mapping[Node, Node], shares: Sequence[Node]) -> dict[Node, Node]:
        mixed = dict(formulas)
        for hold, stuck, share in zip(self.holds, self._stuck, shares, strict=True):
            middle, gap = _sides(formulas, hold.switch.mode)
            for name, own in formulas.items():
                mixed[name] += (
                    where(stuck, middle[name] - own + share * gap[name], 0)
                    if gap[name] is not ZERO
                    else 0
                )
        return mixed

    def mixed(self, formulas: Mapping[Node, Node]) -> dict[Node, Node]:
        """Formulas in the modes, as they are while some holds are stuck."""
        return self._mixed(formulas, self._shares)

    def pinned(self, values: Mapping[Node, Node]) -> dict[Node, Node]:
        """New values or slopes of the variables, with no rounding left in one that a hold keeps at zero."""
        pins = {hold.kept_zero: stuck for hold, stuck in zip(self.holds, self._stuck, strict=True)}
        return {
            name: where(pins[name], 0, value) if name in pins else value
            for name, value in values.items()
        }

    def arrivals(self, slopes: Mapping[Node, Node]) -> dict[Node, Node]:
        """By mode: whether the state has just reached that surface, gently enough to stay."""
        found = {}
        for index, hold in enumerate(self.holds):
            switch = hold.switch
            found[switch.mode] = ~(
                abs(switch.surface) > RECENT * abs(_along(switch.surface, slopes))
            )
            if hold.is_crease:
                found[switch.mode] &= abs(hold.kept_zero) < self._resting_speed(index)
        return found

    def _resting_speed(self, index: int) -> Node:
        """Of a crease's surface. A slower rattle is either very brief, or lost in the rounding of the surface."""
        hold, grip = self.holds[index], abs(self._effects[index][index])
        unseen = (BLUR * magnitude(hold.switch.plain) * grip) ** 0.5
        return LAST_RATTLE * grip + unseen + BLUR * hold.size

    def event(self, index: int, arrived: Node) -> Event:
        """In place of the switch's own. It leaves the mode at 0 if the state might stay, for `resets` to judge."""
        (switch, kept_zero, _), stuck, share = (
            self.holds[index],
            self._stuck[index],
            self._shares[index],
        )
        (own,) = switch.events()
        reach, rounding = KNOCK * abs(self._effects[index][index]), BLUR * magnitude(switch.plain)
        if self.holds[index].is_crease:
            is_off = (abs(switch.surface) > reach * TIME_TO_SURFACE + rounding) | (
                abs(kept_zero) > self._resting_speed(index)
            )
        else:
            is_off = abs(switch.surface) > reach + rounding
        is_off &= stuck
        guard = where(is_off, 1, where(stuck, share * share - 1, own.guard))
        leaving = apply("sign", where(apply("equal", switch.surface, 0), kept_zero, switch.surface))
        stays = where(stuck, where(is_off, 0, 1), where(arrived, 1, 0)) > 0
        return Event(guard, {switch.mode: where(stays, 0, leaving)})

    def resets(self) -> list[dict[Node, Node]]:
        """In turn: let go of what cannot hold, and put the state exactly on the surfaces that do."""
        modes = {}
        for (switch, *_), stuck, share in zip(self.holds, self._stuck, self._shares, strict=True):
            free = where(apply("equal", switch.mode, 0), apply("sign", switch.surface), switch.mode)
            modes[switch.mode] = where(stuck, where(abs(share) > 1, apply("sign", share), 0), free)
        # An amount is a time for which a jump acts, so it is never much longer than the state was past the surface.
        needed = zip(
            self._cancelling([hold.kept_zero for hold in self.holds]), self.holds, strict=True
        )
        times = [
            _clipped(each, 1e-2 * typical("t") if hold.is_crease else RECENT)
            for each, hold in needed
        ]
        amounts = list(zip(times, self._stuck, strict=True))
        moved = {
            name: name
            + total(
                where(stuck, amount * gap[name], 0)
                for (amount, stuck), gap in zip(amounts, self._gaps, strict=True)
            )
            for name in self._slopes
        }
        return [modes, self.pinned(moved)]


def _clipped(value: Node, limit: Node) -> Node:
    return where(value > limit, limit, where(value < -limit, -limit, value))


def _sides(formulas: Mapping[Node, Node], mode: Node) -> tuple[dict[Node, Node], dict[Node, Node]]:
    """The mean of the formulas on a jump's two sides, and half their difference."""
    up, down = (substitute(formulas, {mode: side}) for side in (ONE, -ONE))
    return {name: 0.5 * (up[name] + down[name]) for name in up}, {
        name: 0.5 * (up[name] - down[name]) for name in up
    }
