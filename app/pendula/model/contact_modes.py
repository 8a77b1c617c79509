"""The numbers that stand for a contact's modes.

The solver's compiled loops read them. So this imports nothing, and no other edit to the model has
those compiled again.
"""

# The modes of a closed contact. That of an open one is 0 or less.
SLIDING = 1  # as one without friction always is
STUCK = 2
STRAINED = 3  # its static friction is at its limit, but other contacts keep it from sliding

ROUGH = 1e8  # the coefficient of friction of a contact that never slips
