"""Contacts: impacts by Newton's law of restitution, coming to rest, and lifting off.

A closed contact is a constraint for as long as it presses. An impact involves the contacts that are closing and those
that press. One that merely touches is struck an instant later, which is how a blow runs along Newton's cradle.

A contact's mode is 1 while it is closed. Otherwise it is minus the count of blows that it has had in a rattle.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import truediv

from pendula.algebra.calculus import matrix_times_vector
from pendula.algebra.graph import ROUNDING, TINY, ZERO, Node, largest, substituted, where
from pendula.algebra.magnitude import TIME_TO_SURFACE, magnitude, typical
from pendula.algebra.translate import translate
from pendula.dynamics.constraints.reactions import SOFTNESS, Reactions
from pendula.dynamics.events.base import NEVER, SLACK
from pendula.dynamics.lagrange import LagrangeEquations, least_leap

State = Mapping[Node, Node]

# These are shares of the size of a gap's terms, which only rounding may depend on: it grows with any offset.
SKIN = 16 * ROUNDING  # a gap that merely hovers about zero strikes nothing
TOUCHING = 1e-13 + 2 * SKIN
# These are times, so that only relative motion counts.
AT_ONCE = 1e-9 * TIME_TO_SURFACE  # contacts that strike within this of each other strike together
LAST_FLIGHT = (
    1e-6 * TIME_TO_SURFACE
)  # a shorter one ends the bouncing, which would otherwise need endless steps
RATTLE = 1e-6 * TIME_TO_SURFACE  # between the blows of a body that has next to no room
UNSOLVED = 1e-9  # of the fastest gap's rate: what the solve for the impulses may leave
MOST_DRIFT = 1e-5  # of the terms of a closed contact's rate
COLLAPSE = 10  # blows in a row, times 1 - restitution, after which bodies that rattle between others move as one
LIGHT = 1e-4  # of the energy of the hardest blow at the same moment
MOST_PIVOTS = 4  # in an impact. Whatever they leave closing is struck again.


def _size(gap: Node, equations: LagrangeEquations) -> Node:
    """Of its terms, even once the bodies have gone far."""
    lengths = [each for each in equations.q if each.name not in equations.system.turning]
    reached = {typical(each.name): typical(each.name) + abs(each) for each in lengths}
    return substituted(magnitude(gap), reached) + TINY


def _time_to_zero(height: Node, rate: Node, acceleration: Node) -> Node:
    square = rate * rate - 2 * height * acceleration
    speed = largest([square, ZERO]) ** 0.5  # at which it arrives
    time = where(rate < 0, 2 * height / (speed - rate), (rate + speed) / -acceleration)
    return where((square > 0) & (time > 0), time, NEVER)


class Contacts:
    """`guards` rise when a contact strikes or lets go, and `reset` is the state after. At other times it is idle."""

    def __init__(self, equations: LagrangeEquations, smooth: Callable[[State], State]) -> None:
        kinematics, self._reactions, self._closed = (
            equations.kinematics,
            equations.mobility.contacts,
            equations.closed,
        )
        modes, gaps = equations.contact_modes, list(kinematics.gaps.values())
        self._rates = rates = kinematics.rates(gaps)
        forces = smooth(
            dict(zip(modes, map(equations.multipliers.__getitem__, kinematics.gaps), strict=True))
        )
        pulls = smooth(dict(zip(modes, equations.gap_accelerations, strict=True)))
        sizes = [_size(gap, equations) for gap in gaps]
        leaps = [least_leap(gap) for gap in gaps]
        fastest = largest(map(abs, rates))
        still = [4 * SKIN * magnitude(rate) for rate in rates]
        touching = [
            gap < TOUCHING * size + AT_ONCE * abs(rate)
            for gap, rate, size in zip(gaps, rates, sizes, strict=True)
        ]
        # A closed contact feels no pull, until a blow on its neighbour lifts it. So the hardest pull counts for all.
        hardest = largest(
            where(touches, abs(pulls[mode]), 0)
            for touches, mode in zip(touching, modes, strict=True)
        )
        # A closed contact drifts a little in a step, and more under a coarse method, whose slack is longer.
        drift = 10 * SLACK / TIME_TO_SURFACE
        drift = where(drift < MOST_DRIFT, drift, MOST_DRIFT)
        self._slow = slow = [
            rounding
            + UNSOLVED * fastest
            + 0.5 * LAST_FLIGHT * hardest
            + where(closed, drift * magnitude(rate), 0)
            for rounding, closed, rate in zip(still, self._closed, rates, strict=True)
        ]
        self.start, self.guards, self.has_leapt = dict[Node, Node](), list[Node](), ZERO
        self.blurs: dict[Node, Node] = {}  # by guard, a rise so slight that it may be rounding

        self.times_to_strike: list[Node] = []  # for each, on its present parabola

        is_struck, lets_go, is_closing, rebounds = [], [], [], []
        for i, contact in enumerate(equations.system.contacts.values()):
            gap, rate, size, closed, pull = (
                gaps[i],
                rates[i],
                sizes[i],
                self._closed[i],
                abs(pulls[modes[i]]),
            )
            depth = -gap - SKIN * size
            faintest = (
                100
                * SKIN
                * magnitude(rate)
                / typical("t")
                / (self._reactions.compliances[i] + TINY)
            )
            release = where(gap > leaps[i], 1, faintest - forces[modes[i]])
            self.start[modes[i]] = where(touching[i] & ~(abs(rate) > still[i]), 1, 0)
            self.guards.append(where(closed, release, depth))
            self.blurs[self.guards[-1]] = where(closed, faintest, SKIN * size)
            self.times_to_strike.append(
                where(closed, NEVER, _time_to_zero(-depth, rate, pulls[modes[i]]))
            )
            self.has_leapt |= depth > leaps[i] + 4 * SLACK * abs(rate)
            # With room to spare, since a guard that has just risen may be rounded differently here.
            is_struck.append(~closed & (depth > -SKIN * size / 2))
            lets_go.append(closed & (release > -faintest / 2))
            is_closing.append(~closed & touching[i] & (rate < -slow[i]))
            rebound = -translate(contact.restitution) * rate
            # It must also be high enough to clear the skin, and long enough for a step to see.
            is_seen = (rebound > slow[i] + 4 * SLACK * pull) & (
                rebound * rebound > 100 * SKIN * size * pull
            )
            rebounds.append(where(~closed & is_seen, rebound, 0))

        self.causes = (
            is_struck + lets_go
        )  # `reset` changes an open contact only if one of these holds
        is_due = reduce(Node.__or__, self.causes)
        hits = [
            struck | (closing & is_due)
            for struck, closing in zip(is_struck, is_closing, strict=True)
        ]
        hits = self._hardest(hits)
        near = [
            ~closed & (gap < RATTLE * fastest + 100 * SKIN * size)
            for closed, gap, size in zip(self._closed, gaps, sizes, strict=True)
        ]
        blows, is_collapse = self._rattles(equations, hits, near)
        hits = [hit | (is_near & is_collapse) for hit, is_near in zip(hits, near, strict=True)]
        rebounds = [where(is_collapse, 0, each) for each in rebounds]
        is_impact = reduce(Node.__or__, hits)
        # One that is letting go merely touches, which matters if it could rebound.
        springy = [
            translate(contact.restitution) > 0 for contact in equations.system.contacts.values()
        ]
        holding = [
            ~(goes & each & is_impact & ~is_collapse)
            for goes, each in zip(lets_go, springy, strict=True)
        ]
        involved = [
            hit | (closed & holds & ~(gap > leap))
            for hit, closed, holds, gap, leap in zip(
                hits, self._closed, holding, gaps, leaps, strict=True
            )
        ]
        impulses = self._impulses(involved, rebounds)
        # Taking out an overlap must not make another, at a contact that merely touches.
        kept = [
            each | (is_impact & touches) for each, touches in zip(involved, touching, strict=True)
        ]
        overlaps = [
            where(each | (gap < 0), gap, 0) for each, gap in zip(involved, gaps, strict=True)
        ]
        lifting = self._reactions
        if (
            not kinematics.slips
        ):  # then only the coordinates that a gap names need move, to take out an overlap
            lifting = Reactions(
                lifting.rows,
                lifting.compliances,
                SOFTNESS,
                lambda row: [*map(truediv, row, equations.inertias)],
            )
        shift = lifting.added([ZERO] * len(equations.v), lifting.cancelling(overlaps, kept))
        self.reset = kinematics.moved(shift)
        self.reset |= zip(equations.v, self._reactions.added(equations.v, impulses), strict=True)
        for i, after in enumerate(self._after(impulses)):
            stays = (
                involved[i]
                & ~(after > slow[i] + 100 * SKIN * abs(rates[i]))
                & (is_impact | ~lets_go[i])
            )
            self.reset[modes[i]] = where(stays, 1, -blows[i])

    def _hardest(self, hits: Sequence[Node]) -> list[Node]:
        """A far lighter blow waits an instant. Or a body that all but rests against another would be one with it."""
        parts = zip(hits, self._rates, self._reactions.compliances, strict=True)
        energies = [
            where(hit & (rate < 0), rate * rate * (1 / (each + TINY)), 0)
            for hit, rate, each in parts
        ]
        least = LIGHT * largest(energies) if len(hits) > 1 else ZERO
        return [hit & ~(energy < least) for hit, energy in zip(hits, energies, strict=True)]

    def _rattles(
        self, equations: LagrangeEquations, hits: Sequence[Node], near: Sequence[Node]
    ) -> tuple[list[Node], Node]:
        """The new counts of blows, and whether one is so high that the rattle would end only after thousands more."""
        blows, is_collapse = [], ZERO
        for i, contact in enumerate(equations.system.contacts.values()):
            mode = equations.contact_modes[i]
            others = [
                near[j] & (abs(each) > 0)
                for j, each in enumerate(self._reactions.coupling[i])
                if j != i
            ]
            is_crowded = reduce(Node.__or__, others, ZERO)
            blows.append(where(hits[i], where(is_crowded, 1 - mode, 0), where(near[i], -mode, 0)))
            is_collapse |= hits[i] & (blows[i] * (1 - translate(contact.restitution)) > COLLAPSE)
        return blows, is_collapse

    def _after(self, impulses: Sequence[Node]) -> list[Node]:
        return [
            a + b
            for a, b in zip(
                self._rates, matrix_times_vector(self._reactions.coupling, impulses), strict=True
            )
        ]

    def _impulses(self, involved: Sequence[Node], rebounds: Sequence[Node]) -> list[Node]:
        """Each contact gets its rebound, or leaves faster with no impulse: a complementarity problem, by pivoting."""
        misses, acting = [a - b for a, b in zip(self._rates, rebounds, strict=True)], involved
        least = [
            -slow / (each + TINY)
            for slow, each in zip(self._slow, self._reactions.compliances, strict=True)
        ]
        impulses = self._reactions.cancelling(misses, acting)
        for _ in range(min(len(involved) - 1, MOST_PIVOTS)):
            parts = zip(
                involved, acting, impulses, least, self._after(impulses), rebounds, strict=True
            )
            acting = [
                is_involved & ((acts & ~(impulse < floor)) | (~acts & (after < rebound)))
                for is_involved, acts, impulse, floor, after, rebound in parts
            ]
            impulses = self._reactions.cancelling(misses, acting)
        return [
            where(impulse < floor, 0, impulse)
            for impulse, floor in zip(impulses, least, strict=True)
        ]
