"""Dry friction in a plane that a user wrote as a force, such as -F · vx / hypot(vx, vy).

It has no direction at rest, so it cannot be integrated as it stands.

- `norms` finds the speeds by which formulas divide, and the slip whose size each one is.
- `terms` takes each term of the form -load · Jᵀ s/|s| out of the forces. The contact solver then
  makes it stick. `samples` tests its guesses on random numbers.
- `unheld` rounds any division that is left, and stops a run where that would hide sticking.
"""
