"""What the graph and the compiled loops agree on: the records that they pass to each other.

A contact has a row for its gap, and up to three for its slip. So each of its vectors has the normal
part first and the tangential parts after it, with zeros for any that it lacks. Every field is a
float, and a condition is 0 or 1.
"""

import numpy as np

WORD = 8  # bytes, of a float or an integer
ROWS = 4  # the length of a contact's vectors
JAMMED = 4  # a mode that lasts for no time: no finite force will do, so an impulse is due

# What the loops are asked for.
FORCES, IMPACT, CHOICE = range(3)

# How a contact's friction is found.
TILTED = 0  # it is the normal force times the tilt
HELD = 1  # it is whatever keeps the slip at zero
TURNING = 2  # it is tilted, and has a part across the tilt that turns it against the slip


def _record(numbers: str, vectors: str) -> np.dtype[np.void]:
    """Make the type of a record, from the names of its single `numbers` and of its `vectors`."""
    fields = [(name, float, ()) for name in numbers.split()]
    return np.dtype(fields + [(name, float, (ROWS,)) for name in vectors.split()])


# One contact in a solve. Its rates and forces may as well be velocities and impulses.
#
#   presses      Its normal force is whatever keeps its normal rate at zero
#   grip         TILTED, HELD or TURNING
#   give         While TURNING, the slip across the tilt for each unit of friction against that
#   bias         Its rates with no forces
#   tilt         The friction for each unit of normal force
#   offset       A force that it has in any case
#   force, rate  The solution
#   tolerance    A normal force so weak that it may be rounding
#
# These serve only in choosing the modes:
#
#   mu           The coefficient of friction that is in use
#   kinetic      The one to use if it slips
#   is_locked    Its grip and tilt are known
#   is_loaded    Its normal force is its offset alone
#   weight       How much a unit normal force changes its normal rate
#   slip_weight  The same for its friction and its slip
POINT = _record(
    "presses grip give tolerance mu kinetic is_locked is_loaded weight slip_weight",
    "bias tilt offset force rate",
)

# One contact at an event.
#
#   mode                 As in the state
#   is_touching          Its gap is at zero
#   is_struck            Its guard says that it strikes, however slowly
#   is_spatial           Its slip has more than one component
#   is_loaded            It has no gap, and its normal force is 1
#   static, kinetic      Its coefficients of friction
#   restitution          Poisson's coefficient
#   slip_restitution     The fraction of its slip that an impact reverses
#   gap_rounding         A gap so small that it may be rounding
#   rate_rounding        The same for the gap's rate
#   slip_rounding        The same for the slip
#   velocity             The gap's rate, and the slip
#   acceleration         Their rates while no speed changes. The loops add the rest
#   least_rate           Found by the loops: a gap that moves more slowly is at rest
#   least_slip           The same for the slip
STATE = _record(
    "mode is_touching is_struck is_spatial is_loaded static kinetic restitution slip_restitution "
    "gap_rounding rate_rounding slip_rounding least_rate least_slip",
    "velocity acceleration",
)

# What an event makes of one contact.
#
#   rebound     After IMPACT, the share of its restitutions that acted
#   mode        After CHOICE, its new mode
#   direction   That of its slip
#   force       Its force then
#   is_resting  Its gap's rate is to be made exactly zero
#   is_still    Likewise its slip
OUTCOME = _record("rebound mode is_resting is_still", "direction force")

# The numbers that an event needs besides.
#
#   brief       A time too short to follow
#   brief_slip  The same for a slip in a plane, whose direction turns ever faster as it stops
#   impacts     How many have just come in quick succession
EVENT = _record("brief brief_slip impacts", "")

# The results that are not of one contact. The change of the speeds comes before this, and tables of
# contacts after it: one of POINT for FORCES, and otherwise one of OUTCOME and two of POINT.
#
#   strain        The greatest force of a sliding contact, over what brings it about
#   mismatch      The greatest rate that redundant contacts fail to hold, over its terms
#   is_impact     Some contact took an impulse
#   loss          What this counts for towards the end of a rattle, from 0 to 1
#   acceleration  The greatest of any gap or slip that touches, with no forces of contacts
SUMMARY = _record("strain mismatch is_impact loss acceleration", "")

# A strain beyond this is on its way to infinity, as in Painlevé's paradox.
MAX_STRAIN = 1e6
MAX_MISMATCH = 1e-6
