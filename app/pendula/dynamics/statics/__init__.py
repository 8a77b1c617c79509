"""Equilibria and steady motions, and small motions about them.

Start with `equilibrium`, which solves the equations of rest.

- `rest` chooses the rest that a system is linearised or expanded about.
- `linear` gives the matrices A and B there, in all the variables.
- `freedom` reduces those to the variables that the constraints leave independent.
- `footing` says which contacts bear a load there, and which are stuck.
- `grip` is the friction in the equations of rest.
- `steady` tells whether a motion is steady.
- `mass_matrix` refuses a system in which some motion has no inertia.

`analysis.modes` puts these together. A new result about small motions usually belongs there.
"""
