"""Contacts: impacts by Newton's law of restitution, coming to rest, and lifting off.

A closed contact is a constraint for as long as it presses. An impact involves the contacts that are closing and those
that press. One that merely touches is struck an instant later, which is how a blow runs along Newton's cradle.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from pendula.algebra.calculus import times
from pendula.algebra.graph import ROUNDING, TINY, ZERO, Node, largest, where
from pendula.algebra.magnitude import magnitude, typical
from pendula.algebra.translate import translate
from pendula.mechanics.events import SLACK
from pendula.mechanics.lagrange import LEAP, LagrangeEquations

State = Mapping[Node, Node]

# These are shares of a gap's own size, or of its usual rate.
SKIN = 16 * ROUNDING  # a gap that merely hovers about zero strikes nothing
TOUCHING = 1e-9 + 2 * SKIN
RESTING = 1e-5  # a slower rebound ends the bouncing, which would otherwise need endless steps
MOST_PIVOTS = 4  # in an impact. Whatever they leave closing is struck again.


class Contacts:
    """`guards` rise when a contact strikes or lets go, and `reset` is the state after. At other times it is idle."""

    def __init__(self, equations: LagrangeEquations, smooth: Callable[[State], State]) -> None:
        kinematics, self._reactions, self._closed = equations.kinematics, equations.mobility.contacts, equations.closed
        modes, gaps = equations.contact_modes, list(kinematics.gaps.values())
        self._rates = rates = kinematics.rates(gaps)
        forces = smooth(dict(zip(modes, map(equations.multipliers.__getitem__, kinematics.gaps), strict=True)))
        pulls = smooth(dict(zip(modes, equations.gap_accelerations, strict=True)))
        sizes = [magnitude(gap) + TINY for gap in gaps]
        self._slow = slow = [RESTING * magnitude(rate) for rate in rates]
        self.start, self.guards, self.has_leapt = dict[Node, Node](), list[Node](), ZERO

        is_struck, lets_go, is_closing, rebounds = [], [], [], []
        for i, contact in enumerate(equations.system.contacts.values()):
            gap, rate, size, closed, pull = gaps[i], rates[i], sizes[i], self._closed[i], abs(pulls[modes[i]])
            is_touching, depth = gap < TOUCHING * size, -gap - SKIN * size
            faintest = 100 * SKIN * magnitude(rate) / typical("t") / (self._reactions.compliances[i] + TINY)
            release = where(gap > LEAP * size, 1, faintest - forces[modes[i]])
            self.start[modes[i]] = where(is_touching & ~(abs(rate) > slow[i]), 1, 0)
            self.guards.append(where(closed, release, depth))
            self.has_leapt |= depth > LEAP * size + 4 * SLACK * abs(rate)
            is_struck.append(~closed & (depth > 0))
            lets_go.append(closed & (release > 0))
            is_closing.append(~closed & is_touching & (rate < -slow[i]))
            rebound = -translate(contact.restitution) * rate
            # It must also be high enough to clear the skin, and long enough for a step to see.
            is_seen = (rebound > slow[i] + 4 * SLACK * pull) & (rebound * rebound > 100 * SKIN * size * pull)
            rebounds.append(where(~closed & is_seen, rebound, 0))

        is_due = largest(self.guards) > 0
        hits = [struck | (closing & is_due) for struck, closing in zip(is_struck, is_closing, strict=True)]
        is_impact = reduce(Node.__or__, hits)
        involved = [
            hit | (closed & ~(gap > LEAP * size))
            for hit, closed, gap, size in zip(hits, self._closed, gaps, sizes, strict=True)
        ]
        impulses = self._impulses(involved, rebounds)
        shift = self._reactions.added([ZERO] * len(equations.v), self._reactions.cancelling(gaps, involved))
        self.reset = kinematics.moved(shift)
        self.reset |= zip(equations.v, self._reactions.added(equations.v, impulses), strict=True)
        for i, after in enumerate(self._after(impulses)):
            stays = involved[i] & ~(after > slow[i] + 100 * SKIN * abs(rates[i])) & (is_impact | ~lets_go[i])
            self.reset[modes[i]] = where(stays, 1, 0)

    def _after(self, impulses: Sequence[Node]) -> list[Node]:
        return [a + b for a, b in zip(self._rates, times(self._reactions.coupling, impulses), strict=True)]

    def _impulses(self, involved: Sequence[Node], rebounds: Sequence[Node]) -> list[Node]:
        """Each contact gets its rebound, or leaves faster with no impulse: a complementarity problem, by pivoting."""
        misses, acting = [a - b for a, b in zip(self._rates, rebounds, strict=True)], involved
        least = [-slow / (each + TINY) for slow, each in zip(self._slow, self._reactions.compliances, strict=True)]
        impulses = self._reactions.cancelling(misses, acting)
        for _ in range(min(len(involved) - 1, MOST_PIVOTS)):
            parts = zip(involved, acting, impulses, least, self._after(impulses), rebounds, strict=True)
            acting = [
                is_involved & ((acts & ~(impulse < floor)) | (~acts & (after < rebound)))
                for is_involved, acts, impulse, floor, after, rebound in parts
            ]
            impulses = self._reactions.cancelling(misses, acting)
        return [where(impulse < floor, 0, impulse) for impulse, floor in zip(impulses, least, strict=True)]
