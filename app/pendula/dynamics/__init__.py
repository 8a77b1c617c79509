"""From a `System` to its equations of motion, their flow, and what follows from those.

Nothing here integrates or compiles. Formulas are nodes of the expression graph, and NumPy
evaluates them where a number is needed. Read in this order:

- `equations` has what every form of system gives, and `lagrange` the commonest form, with
  `kinematics` and `variable_mass`. `derivation.derive` chooses the form.
- `flow` makes the equations smooth between the `events`. Runs and maps integrate a `Flow`.
  `tangents` is its derivative, `rows` what a run records, and `step_limit` the longest safe step.
- `rubbing` finds the dry friction in a plane that was written as a force.
- `constraints` has the forces of constraints, and puts states back on them.
- `friction` has contacts with friction or shapes. `gaps` says when any contact touches.
  `contact_memory` gives their memory at a state that no run has reached.
  `coefficient_limits` stops a run in which a coefficient becomes impossible.
- `statics` has equilibria, steady motions and the linear models about them.
- `scales` finds a system's own time and sizes, with `probe`. `drive` finds a drive's period.
- `symbolic` and `latex` write the equations out for a user, with `printed_events`.
- `typed_scene` makes the scene of a system that a user typed, with `joint_forces` and `thrown_map`.
- `points` has small tools that all of these use.

To add a form of system, subclass `Equations` and choose it in `derive`. To add a quantity that
views and plots can read from a run, give it a key in `rows` and a formula in `row_of`.

The names of internal variables begin with "#". No formula can spell that, so they never meet a
user's names.
"""
