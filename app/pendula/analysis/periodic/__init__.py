"""Periodic orbits: finding one, its Floquet multipliers, and its continuation in a parameter.

Start with `find.periodic_orbit`, which is what `pendula orbit` calls. Its stages are:

1. `timing`: whether the period is free, or is fixed by a drive or by a controller's samples.
2. `problem`: the equations of multiple shooting round a closed path, and where the nodes go.
3. `initial_guesses`: closed paths that may be near an orbit, taken from the start's own motion.
4. `correction`: Newton's method, which turns a guess into an `orbit.Orbit`.
5. `monodromy`: that orbit's Floquet multipliers.
6. `search`: which guesses to try, and which of the orbits that turn up was meant.

Over a range of a parameter, `parameter_range` chooses where to begin, `continuation` follows the
branch, and `bifurcations` locates what happens along it. `from_section` answers a click on a
Poincaré section.

A new kind of guess is a method of `OrbitGuesses` that yields cycles, and a line in `OrbitSearch`
that tries them. A new entry in the answer goes in `find._describe`.

Distances between states are in fractions of the unknowns' sizes. An orbit's *extent* is the
furthest that it goes from its first state, by that measure.
"""
