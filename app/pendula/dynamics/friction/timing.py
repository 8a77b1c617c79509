"""The memory that all the contacts share, and the times that are too short for them to follow.

Just after an event a contact is often on the border between two modes, and rounding decides which
is chosen. So for a short wait its forces bring no further event. If they are still wrong when it is
over, the next wait is longer.
"""

from pendula.algebra.graph import Node, largest, variable, where
from pendula.algebra.magnitude import FIXED_STEP, SLACK, TIME_TO_SURFACE, typical
from pendula.dynamics.gaps import RATTLE
from pendula.dynamics.kinematics import TIME

# Snapshots store these.
LAST_EVENT = variable("#contacts' last event")  # its time
WAIT = variable("#contacts' wait")  # after that. It is 0 until the modes have been chosen.
IMPACTS = variable("#impacts in a row")
RECENT_IMPACTS = variable("#recent impacts")  # their losses, fading in the own time
WAS_IMPACT = variable("#was an impact")  # 1 if the last event was one
ACCELERATION = variable("#contacts' acceleration")  # the greatest of any, at the last event
SHARED_MEMORY = (LAST_EVENT, WAIT, IMPACTS, RECENT_IMPACTS, WAS_IMPACT, ACCELERATION)

SHORTEST_WAIT = 1e-9 * TIME_TO_SURFACE + 2 * SLACK
LONGEST_WAIT = 1e-4 * TIME_TO_SURFACE + SHORTEST_WAIT
IS_WAITING = ~(TIME < LAST_EVENT) & (TIME < LAST_EVENT + WAIT)

# A flight or a slide that would be over within a brief time is not followed. A pile that settles
# would need endless impacts, so that time grows once there have been MANY_IMPACTS.
BRIEF = 1e-7 * TIME_TO_SURFACE
LONGEST_BRIEF = 1e-3 * TIME_TO_SURFACE
MANY_IMPACTS = 50
_GROWN_BRIEF = BRIEF * (1 + (RECENT_IMPACTS / MANY_IMPACTS) ** 6)
BRIEF_NOW = where(_GROWN_BRIEF < LONGEST_BRIEF, _GROWN_BRIEF, LONGEST_BRIEF) + WAIT
# A slip in a plane turns ever faster as it stops, and is not followed for this last time. A fixed
# step could not follow it for less than a few steps.
BRIEF_SLIP = 1e-5 * TIME_TO_SURFACE + 4 * FIXED_STEP


def clock_reset() -> dict[Node, Node]:
    """Give the time of this event, the wait after it, and the count of impacts just before it."""
    elapsed = TIME - LAST_EVENT
    longer = where(4 * WAIT < LONGEST_WAIT, 4 * WAIT, LONGEST_WAIT)
    wait = where(elapsed > 2 * WAIT, 0, where(IS_WAITING, WAIT, longer))
    return {
        LAST_EVENT: TIME,
        RECENT_IMPACTS: RECENT_IMPACTS / (1 + abs(elapsed) / typical("t")),
        WAIT: largest([wait, SHORTEST_WAIT]),
        IMPACTS: where(abs(elapsed) > RATTLE + 4 * SLACK, 0, IMPACTS),
    }
