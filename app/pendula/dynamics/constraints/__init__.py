"""Keeping constraints, and the forces that keep them.

The constraints themselves are stated once, in `dynamics.kinematics.Kinematics`. Start with
`reactions` for forces, or with `projection` for states.

- `reactions` solves for the multipliers of constraints and closed contacts, on the graph.
- `projection` has the residuals with their Jacobian, and moves a point onto them with NumPy.
- `assembly` uses that for a start, a drag or a twin.
- `separation` chooses the contacts that such a state must be moved onto.
- `map_starts` does the same for every pixel of a map, on the graph.

To move a state onto the constraints in a new way, add a method to `Assembler`.
"""
